//go:build !linux

package nofollow

import (
	"io/fs"
	"os"
)

// Dir is an open directory, for work on many files. Each method but OpenPath takes one component of a path.
type Dir struct{ root *os.Root }

// NewDir opens the directory of root.
func NewDir(root *os.Root) (Dir, error) { return Dir{root}.Sub(".") }

// Close releases the directory, but not what was opened through it.
func (d Dir) Close() error { return d.root.Close() }

// Sub opens a directory.
func (d Dir) Sub(name string) (Dir, error) {
	root, err := OpenDir(d.root, name)
	return Dir{root}, err
}

// Self opens the directory anew, to read the names and types of its entries.
func (d Dir) Self() (*os.File, error) { return d.root.Open(".") }

// Lstat describes a file of any type.
func (d Dir) Lstat(name string) (fs.FileInfo, error) { return InParent(d.root, name, (*os.Root).Lstat) }

// Readlink returns what a symlink holds.
func (d Dir) Readlink(name string) (string, error) {
	return InParent(d.root, name, (*os.Root).Readlink)
}

// Open opens a regular file.
func (d Dir) Open(name string) (File, error) { return OpenFile(d.root, name, os.O_RDONLY) }

// OpenPath opens the regular file at a clean path, and follows no symlink in any component.
func (d Dir) OpenPath(name string) (File, error) { return d.Open(name) }
