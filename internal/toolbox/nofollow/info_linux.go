package nofollow

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// fileInfo is the result of fstatat, for which the package os has no type. Its Sys is a *unix.Stat_t, so os.SameFile cannot compare it.
type fileInfo struct {
	name string
	stat unix.Stat_t
}

func (f *fileInfo) Name() string       { return f.name }
func (f *fileInfo) Size() int64        { return f.stat.Size }
func (f *fileInfo) ModTime() time.Time { return time.Unix(f.stat.Mtim.Unix()) }
func (f *fileInfo) IsDir() bool        { return f.Mode().IsDir() }
func (f *fileInfo) Sys() any           { return &f.stat }

// Mode has the type and the permissions, and no set-id or sticky bit.
func (f *fileInfo) Mode() fs.FileMode {
	mode := fs.FileMode(f.stat.Mode).Perm()
	switch f.stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return mode
	case unix.S_IFDIR:
		return mode | fs.ModeDir
	case unix.S_IFLNK:
		return mode | fs.ModeSymlink
	case unix.S_IFIFO:
		return mode | fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return mode | fs.ModeSocket
	case unix.S_IFCHR:
		return mode | fs.ModeDevice | fs.ModeCharDevice
	case unix.S_IFBLK:
		return mode | fs.ModeDevice
	}
	return mode | fs.ModeIrregular
}
