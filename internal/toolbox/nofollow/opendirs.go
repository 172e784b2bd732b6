package nofollow

import (
	"os"
	"path"
	"strings"
)

// maxOpenDirs is about how many directories an OpenDirs keeps open.
const maxOpenDirs = 256

// OpenDirs keeps directories open for a caller that creates many files, as opening a file's parents costs more than writing
// it does. It does not notice a directory that is moved or removed, so the caller must then call Close.
type OpenDirs struct {
	root *os.Root
	open map[string]*os.Root
}

// NewOpenDirs returns an OpenDirs for the tree at root.
func NewOpenDirs(root *os.Root) *OpenDirs { return &OpenDirs{root: root, open: map[string]*os.Root{}} }

// Make is MkdirAll, and returns the directory. That stays open until the next call of any method.
func (d *OpenDirs) Make(name string) (*os.Root, error) {
	if !isLocal(name) {
		return nil, ErrNotLocal
	}
	if len(d.open) >= maxOpenDirs {
		d.Close()
	}
	return d.makeAll(name)
}

// MakeParent is Make for the directory that holds name. It also returns the last component of name.
func (d *OpenDirs) MakeParent(name string) (dir *os.Root, base string, err error) {
	if !isLocal(name) {
		return nil, "", ErrNotLocal
	}
	dir, err = d.Make(path.Dir(name))
	return dir, path.Base(name), err
}

func (d *OpenDirs) makeAll(name string) (*os.Root, error) {
	if name == "." {
		return d.root, nil
	}
	if dir := d.open[name]; dir != nil {
		return dir, nil
	}
	dir, err := d.openNew(name)
	if err == nil {
		d.open[name] = dir
	}
	return dir, err
}

func (d *OpenDirs) openNew(name string) (*os.Root, error) {
	if strings.Count(name, "/") > maxOpenDirs { // It has too many parents to keep them open.
		return descend(d.root, name, true)
	}
	parent, err := d.makeAll(path.Dir(name))
	if err != nil {
		return nil, err
	}
	return enter(parent, path.Base(name), true)
}

// Close closes the directories, but not the root. The OpenDirs can still be used.
func (d *OpenDirs) Close() {
	for _, dir := range d.open {
		_ = dir.Close()
	}
	clear(d.open)
}
