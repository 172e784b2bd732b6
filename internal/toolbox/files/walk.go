package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Entry is a file of any type that a walk has found.
type Entry struct {
	Path string
	Info fs.FileInfo
	// Target is the target of a symlink.
	Target string
	// Err is set when a directory is visited a second time, because its entries cannot be read.
	Err error

	// node is valid only during the visit.
	node node
}

// Walk visits name and all below it, in order of name, and follows no symlink.
// visit may return fs.SkipDir for a directory.
func (w *Workspace) Walk(ctx context.Context, name string, visit func(Entry) error) error {
	return w.withNode(name, func(start node) error { return walk(ctx, start, visit) })
}

func walk(ctx context.Context, n node, visit func(Entry) error) error {
	entry, err := n.describe()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil // It was removed meanwhile.
	case err != nil:
		return unreadableError{err} // The parent has read permission, but no execute permission.
	}
	switch err := visit(entry); {
	case errors.Is(err, fs.SkipDir):
		return nil
	case err != nil || !entry.Info.IsDir():
		return err
	}
	err = n.enter(func(dir nofollow.Dir) error {
		return eachChild(ctx, dir, n.path, func(child node) error { return walk(ctx, child, visit) })
	})
	if cause, ok := errors.AsType[unreadableError](err); ok {
		entry.Err = pathError(n.path, cause.error)
		return visit(entry)
	}
	return err
}

// node is a name in an open directory.
type node struct {
	nofollow.Entry
	parent nofollow.Dir
	path   string
}

// withNode calls use with the node at name, and adds name to any error.
func (w *Workspace) withNode(name string, use func(node) error) error {
	_, err := nofollow.InParent(w.root, name, func(root *os.Root, base string) (none struct{}, err error) {
		parent, err := nofollow.NewDir(root)
		if err != nil {
			return none, err
		}
		defer func() { _ = parent.Close() }()
		info, err := parent.Lstat(base)
		if err != nil {
			return none, err
		}
		return none, use(node{nofollow.Entry{Name: base, Type: info.Mode().Type()}, parent, name})
	})
	if err != nil {
		return pathError(name, err)
	}
	return nil
}

func (n node) describe() (entry Entry, err error) {
	entry.Path, entry.node = n.path, n
	entry.Info, err = n.parent.Lstat(n.Name)
	if err == nil && entry.Info.Mode().Type() == fs.ModeSymlink {
		entry.Target, err = n.parent.Readlink(n.Name)
	}
	return entry, err
}

// unreadableError says why a directory cannot be read. Such an error need not end a walk.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error { return e.error }

// enter opens the node as a directory, and calls use with it.
func (n node) enter(use func(nofollow.Dir) error) error {
	if len(n.path) > nofollow.MaxPath {
		return unreadableError{errors.New("is nested too deeply")}
	}
	dir, err := n.parent.Sub(n.Name)
	if err != nil {
		return unreadableError{err}
	}
	defer func() { _ = dir.Close() }()
	return use(dir)
}

// eachChild visits the entries of the directory at name, in order.
func eachChild(ctx context.Context, dir nofollow.Dir, name string, visit func(node) error) error {
	for entry, err := range dir.Entries() {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return unreadableError{err}
		}
		if err := visit(node{entry, dir, path.Join(name, entry.Name)}); err != nil {
			return err
		}
	}
	return nil
}
