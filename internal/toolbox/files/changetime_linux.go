package files

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// changeTime returns the ctime of a file that nofollow.Dir has described. Unlike the mtime, a process cannot set it.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*unix.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}

// inode returns the inode number of a file that nofollow.Dir has described.
func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*unix.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// timesShowWrites reports whether every write below root changes the file's ctime. On tmpfs, one through mmap may not.
func timesShowWrites(root *os.Root) bool {
	top, err := root.Open(".")
	if err != nil {
		return false
	}
	defer func() { _ = top.Close() }()
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(top.Fd()), &system); err != nil {
		return false
	}
	return uint32(system.Type) != unix.TMPFS_MAGIC && uint32(system.Type) != unix.RAMFS_MAGIC
}
