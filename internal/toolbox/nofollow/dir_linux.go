package nofollow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// fileFlags open a file that should be regular. Without O_NONBLOCK, a FIFO would make the open wait forever.
const fileFlags = unix.O_NONBLOCK | unix.O_NOCTTY

// Dir is an open directory, for work on many files. On Linux the kernel refuses symlinks, which takes fewer system
// calls than checking for them. Each method but OpenPath takes one component of a path.
type Dir struct{ fd int }

// NewDir opens the directory of root.
func NewDir(root *os.Root) (Dir, error) {
	file, err := root.Open(".")
	if err != nil {
		return Dir{}, err
	}
	defer func() { _ = file.Close() }()
	return Dir{int(file.Fd())}.Sub(".")
}

// Close releases the directory, but not what was opened through it.
func (d Dir) Close() error { return unix.Close(d.fd) }

// Sub opens a directory.
func (d Dir) Sub(name string) (Dir, error) {
	fd, err := d.open(name, unix.O_DIRECTORY)
	return Dir{fd}, err
}

// Self opens the directory anew, to read the names and types of its entries.
func (d Dir) Self() (*os.File, error) { return d.file(".", unix.O_DIRECTORY) }

// Lstat describes a file of any type.
func (d Dir) Lstat(name string) (fs.FileInfo, error) {
	if !isComponent(name) {
		return nil, ErrNotLocal
	}
	info := &fileInfo{name: name}
	if _, err := retryOnEINTR(func() (int, error) { return 0, unix.Fstatat(d.fd, name, &info.stat, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return nil, err
	}
	return info, nil
}

// Readlink returns what a symlink holds.
func (d Dir) Readlink(name string) (string, error) {
	if !isComponent(name) {
		return "", ErrNotLocal
	}
	target := make([]byte, MaxPath)
	n, err := retryOnEINTR(func() (int, error) { return unix.Readlinkat(d.fd, name, target) })
	return string(target[:n]), err
}

// Open opens a regular file.
func (d Dir) Open(name string) (File, error) {
	fd, err := d.open(name, fileFlags)
	if err != nil {
		return nil, err
	}
	return asRegular(fd)
}

// OpenPath opens the regular file at a clean path, and follows no symlink in any component.
func (d Dir) OpenPath(name string) (File, error) {
	if !isLocal(name) {
		return nil, ErrNotLocal
	}
	fd, err := unix.Openat2(d.fd, name, &unix.OpenHow{Flags: fileFlags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		// That names the cause. It also works for a very long path, and where the kernel lacks openat2.
		return d.openByComponents(name)
	}
	return asRegular(fd)
}

func (d Dir) openByComponents(name string) (File, error) {
	first, rest, nested := strings.Cut(name, "/")
	if !nested {
		return d.Open(name)
	}
	sub, err := d.Sub(first)
	if err != nil {
		if info, statErr := d.Lstat(first); statErr == nil && info.Mode().Type() == fs.ModeSymlink {
			return nil, ErrSymlink
		}
		return nil, err
	}
	defer func() { _ = sub.Close() }()
	return sub.openByComponents(rest)
}

// asRegular takes over a descriptor, and closes it unless it is a regular file's.
func asRegular(fd int) (File, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		_ = unix.Close(fd)
		return nil, ErrNotRegular
	}
	return rawFile{fd, stat.Size}, nil
}

func (d Dir) file(name string, flag int) (*os.File, error) {
	fd, err := d.open(name, flag)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (d Dir) open(name string, flag int) (int, error) {
	if !isComponent(name) {
		return -1, ErrNotLocal
	}
	fd, err := retryOnEINTR(func() (int, error) {
		return unix.Openat(d.fd, name, flag|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
	switch {
	case errors.Is(err, unix.ELOOP):
		return -1, ErrSymlink
	case err != nil:
		return -1, err
	}
	return fd, nil
}

// rawFile avoids the system calls with which an os.File registers with Go's poller.
type rawFile struct {
	fd   int
	size int64
}

func (f rawFile) Close() error { return unix.Close(f.fd) }

func (f rawFile) ReadAt(data []byte, offset int64) (read int, err error) {
	for read < len(data) {
		n, err := retryOnEINTR(func() (int, error) { return unix.Pread(f.fd, data[read:], offset+int64(read)) })
		if err != nil {
			return read, err
		}
		read += n
		// The known size saves the extra read that would find the end.
		if n == 0 || read < len(data) && offset+int64(read) == f.size {
			return read, io.EOF
		}
	}
	return read, nil
}

func retryOnEINTR(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return max(n, 0), err
		}
	}
}

func isComponent(name string) bool { return name != ".." && !strings.Contains(name, "/") }
