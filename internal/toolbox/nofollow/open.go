// Package nofollow splits the use of a path in two: Resolve finds where the path leads, and the other functions open
// exactly that result, following no symlink in any component.
//
// os.Root keeps a path inside a tree but follows symlinks within it, so a process could swap in a symlink after the
// path was judged. Each step here therefore checks that the file it opened is the same one that it had found not to be
// a symlink.
package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// Why a path cannot be opened.
var (
	ErrSymlink    = errors.New("is a symbolic link, or lies behind one")
	ErrNotDir     = errors.New("not a directory")
	ErrIsDir      = errors.New("is a directory")
	ErrNotRegular = errors.New("not a regular file")
	ErrChanged    = errors.New("was replaced while it was being opened")
	ErrNotLocal   = errors.New("not a clean path inside the workspace")
)

// OpenDir opens the directory name below root.
func OpenDir(root *os.Root, name string) (*os.Root, error) { return descend(root, name, false) }

// MkdirAll creates the directory name below root, with its missing parents.
func MkdirAll(root *os.Root, name string) error {
	dir, err := descend(root, name, true)
	if err != nil {
		return err
	}
	return dir.Close()
}

// InParent calls use with the directory that holds name, and the last component of name.
func InParent[T any](root *os.Root, name string, use func(dir *os.Root, base string) (T, error)) (T, error) {
	var none T
	if !isLocal(name) {
		return none, ErrNotLocal
	}
	dir, err := OpenDir(root, path.Dir(name))
	if err != nil {
		return none, err
	}
	defer func() { _ = dir.Close() }()
	return use(dir, path.Base(name))
}

// OpenFile opens the regular file name below root. Besides the access mode, flag may hold os.O_CREATE.
func OpenFile(root *os.Root, name string, flag int) (*os.File, error) {
	return InParent(root, name, func(dir *os.Root, base string) (*os.File, error) {
		found, err := dir.Lstat(base)
		switch {
		case errors.Is(err, fs.ErrNotExist) && flag&os.O_CREATE != 0:
			return dir.OpenFile(base, flag|os.O_EXCL, 0o644)
		case err != nil:
			return nil, err
		case found.Mode().Type() == fs.ModeSymlink:
			return nil, ErrSymlink
		case found.IsDir():
			return nil, ErrIsDir
		case !found.Mode().IsRegular():
			return nil, ErrNotRegular
		}
		// Without O_NONBLOCK, a FIFO that was swapped in would make the open wait forever.
		file, err := dir.OpenFile(base, flag&^os.O_CREATE|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		// The type is checked again since a new FIFO may have been given the inode number of the deleted file.
		if opened, err := file.Stat(); err != nil || !os.SameFile(found, opened) || !opened.Mode().IsRegular() {
			_ = file.Close()
			return nil, ErrChanged
		}
		return file, nil
	})
}

func descend(root *os.Root, name string, create bool) (*os.Root, error) {
	if !isLocal(name) {
		return nil, ErrNotLocal
	}
	dir := root
	for component := range strings.SplitSeq(name, "/") {
		next, err := enter(dir, component, create)
		if dir != root {
			_ = dir.Close()
		}
		if err != nil {
			return nil, err
		}
		dir = next
	}
	return dir, nil
}

func enter(dir *os.Root, name string, create bool) (*os.Root, error) {
	found, err := dir.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		err = dir.Mkdir(name, 0o755)
		if err == nil || errors.Is(err, fs.ErrExist) {
			found, err = dir.Lstat(name)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case found.Mode().Type() == fs.ModeSymlink:
		return nil, ErrSymlink
	case !found.IsDir():
		return nil, ErrNotDir
	}
	// The suffix makes os.Root demand a directory, where it would otherwise wait on a FIFO.
	next, err := dir.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	if opened, err := next.Stat("."); err != nil || !os.SameFile(found, opened) {
		_ = next.Close()
		return nil, ErrChanged
	}
	return next, nil
}

// isLocal is fs.ValidPath for names that need not be UTF-8. It also refuses Windows's backslash, which would let a
// component go unchecked.
func isLocal(name string) bool {
	return fs.ValidPath(strings.ToValidUTF8(name, "?")) && (os.PathSeparator == '/' || !strings.ContainsRune(name, os.PathSeparator))
}
