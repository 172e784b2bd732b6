package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Entry is a file of any type that a walk has come to.
type Entry struct {
	Path string
	Info fs.FileInfo
	// Target is what a symlink holds.
	Target string
	// Err is set on a second visit to a directory, when its entries turn out to be unreadable.
	Err error

	parent *os.Root
}

// Walk visits name and all below it, in order of name, and follows no symlink.
// visit may return fs.SkipDir for a directory.
func (w *Workspace) Walk(ctx context.Context, name string, visit func(Entry) error) error {
	_, err := nofollow.InParent(w.root, name, func(parent *os.Root, _ string) (struct{}, error) {
		entry, err := lookUp(parent, name)
		if err != nil {
			return struct{}{}, err
		}
		return struct{}{}, walk(ctx, entry, visit)
	})
	if err != nil {
		return failure(name, err)
	}
	return nil
}

func lookUp(parent *os.Root, name string) (entry Entry, err error) {
	entry = Entry{Path: name, parent: parent}
	entry.Info, err = parent.Lstat(path.Base(name))
	if err == nil && entry.Info.Mode().Type() == fs.ModeSymlink {
		entry.Target, err = parent.Readlink(path.Base(name))
	}
	return entry, err
}

func walk(ctx context.Context, entry Entry, visit func(Entry) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	switch err := visit(entry); {
	case errors.Is(err, fs.SkipDir):
		return nil
	case err != nil || !entry.Info.IsDir():
		return err
	}
	dir, names, err := entry.readDir()
	if err != nil {
		entry.Err = failure(entry.Path, err)
		return visit(entry)
	}
	defer func() { _ = dir.Close() }()
	for _, name := range names {
		child, err := lookUp(dir, path.Join(entry.Path, name))
		if err != nil {
			continue // It was removed meanwhile.
		}
		if err := walk(ctx, child, visit); err != nil {
			return err
		}
	}
	return nil
}

func (e Entry) readDir() (dir *os.Root, names []string, err error) {
	if len(e.Path) > nofollow.MaxPath {
		return nil, nil, errors.New("is nested too deeply")
	}
	if dir, err = nofollow.OpenDir(e.parent, path.Base(e.Path)); err != nil {
		return nil, nil, err
	}
	file, err := dir.Open(".")
	if err == nil {
		names, err = file.Readdirnames(0)
		_ = file.Close()
	}
	if err != nil {
		_ = dir.Close()
		return nil, nil, err
	}
	slices.Sort(names)
	return dir, names, nil
}
