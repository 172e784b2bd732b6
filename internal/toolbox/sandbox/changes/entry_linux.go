package changes

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// entry is a file of any type, in a layer or in the workspace.
type entry struct {
	parent *os.Root
	base   string
	mode   fs.FileMode
	size   int64
	// inLayer is set for an entry of a layer, whose mode may be changed in order to read it.
	inLayer bool
}

// lookUp returns nil if there is no such entry.
func lookUp(parent *os.Root, base string, inLayer bool) (*entry, error) {
	info, err := parent.Lstat(base)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	return &entry{parent: parent, base: base, mode: info.Mode(), size: info.Size(), inLayer: inLayer}, nil
}

// isWhiteout reports whether e is the overlay's mark for a deleted file. Any character device is one, because a
// sandboxed process cannot create devices.
func (e *entry) isWhiteout() bool { return e.mode&fs.ModeCharDevice != 0 }

// count returns how many entries the directory e holds at any depth, and whether it could see all.
func (e *entry) count(ctx context.Context, name string) (count int, all bool) {
	if len(name) > nofollow.MaxPath {
		return 0, false
	}
	dir, err := e.openDir()
	if err != nil {
		return 0, false
	}
	defer dir.close()
	all = true
	err = dir.each(func(base string) error {
		child, err := dir.lookUp(base)
		if child == nil || child.inLayer && child.isWhiteout() {
			return err
		}
		count++
		if child.mode.IsDir() {
			below, allBelow := child.count(ctx, path.Join(name, base))
			count, all = count+below, all && allBelow
		}
		return ctx.Err()
	})
	return count, all && err == nil
}

// same reports whether two entries other than directories are known to be equal, ignoring their times.
func same(ctx context.Context, a, b *entry) bool {
	switch {
	case a.mode != b.mode || a.size != b.size:
		return false
	case a.mode.Type() == fs.ModeSymlink:
		targetA, errA := a.parent.Readlink(a.base)
		targetB, errB := b.parent.Readlink(b.base)
		return errA == nil && errB == nil && targetA == targetB
	case !a.mode.IsRegular():
		return true
	}
	// The modes are equal, so if the layer's file is unreadable, the workspace's file is too.
	fileA, err := nofollow.OpenFile(a.parent, a.base, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer func() { _ = fileA.Close() }()
	fileB, err := nofollow.OpenFile(b.parent, b.base, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer func() { _ = fileB.Close() }()
	size := min(a.size, 64<<10)
	pieceA, pieceB := make([]byte, size), make([]byte, size)
	for left := a.size; left > 0; left -= size {
		n := min(left, size)
		_, errA := io.ReadFull(fileA, pieceA[:n])
		_, errB := io.ReadFull(fileB, pieceB[:n])
		if errors.Join(errA, errB, ctx.Err()) != nil || !bytes.Equal(pieceA[:n], pieceB[:n]) {
			return false
		}
	}
	return true
}

// directory is an open entry.
type directory struct {
	root    *os.Root
	file    *os.File
	inLayer bool
}

func (e *entry) openDir() (directory, error) {
	if e.inLayer {
		if err := e.parent.Chmod(e.base, 0o700); err != nil {
			return directory{}, err
		}
	}
	root, err := nofollow.OpenDir(e.parent, e.base)
	if err != nil {
		return directory{}, err
	}
	file, err := root.Open(".")
	if err != nil {
		return directory{}, errors.Join(err, root.Close())
	}
	return directory{root, file, e.inLayer}, nil
}

func (d directory) close() { _, _ = d.file.Close(), d.root.Close() }

func (d directory) lookUp(base string) (*entry, error) { return lookUp(d.root, base, d.inLayer) }

// each visits the names in d, holding only a few in memory.
func (d directory) each(visit func(base string) error) error {
	for {
		names, err := d.file.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := visit(name); err != nil {
				return err
			}
		}
	}
}

// isOpaque reports whether the overlay has marked d as hiding the directory below it.
func (d directory) isOpaque() (bool, error) {
	var value [1]byte
	_, err := unix.Fgetxattr(int(d.file.Fd()), "user.overlay.opaque", value[:])
	if errors.Is(err, unix.ENODATA) {
		return false, nil
	}
	return value[0] == 'y', err
}
