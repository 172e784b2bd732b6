package files

import (
	"io/fs"
	"syscall"
)

// changeTime returns a file's ctime. Unlike the mtime, a process cannot set it.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}
