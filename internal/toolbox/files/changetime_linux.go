package files

import (
	"io/fs"
	"syscall"
)

// changeTime returns the time of a file's last change, which no process can set.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}
