package files

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// changeTime returns the ctime of a file that nofollow.Dir has described. Unlike the mtime, a process cannot set it.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*unix.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}
