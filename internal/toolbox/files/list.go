package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// List emits the entries of a directory.
func (w *Workspace) List(ctx context.Context, name string, emit Emit) error {
	return w.Walk(ctx, name, func(e Entry) error {
		switch {
		case e.Err != nil:
			return errors.Unwrap(e.Err)
		case e.Path == name && !e.Info.IsDir():
			return nofollow.ErrNotDir
		case e.Path == name:
			return nil
		}
		line := display(path.Base(e.Path))
		switch mode := e.Info.Mode(); mode.Type() {
		case 0:
			line += fmt.Sprintf(" (%d bytes)", e.Info.Size())
		case fs.ModeDir:
			line += "/"
		case fs.ModeSymlink:
			line += " -> " + display(e.Target)
		default:
			line += " (" + kind(mode) + ")"
		}
		if err := emit(Line{Path: e.Path, Text: line}); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// Find emits the paths in scope.
func (w *Workspace) Find(ctx context.Context, scope Scope, emit Emit) error {
	return w.walkSelection(ctx, selection{Scope: scope, emit: emit, visit: func(n node) error { return emit(scope.line(n, "")) }})
}

// Selected emits the files that Search would read.
func (w *Workspace) Selected(ctx context.Context, scope Scope, emit Emit) error {
	return w.walkSelection(ctx, selection{Scope: scope, contents: true, emit: emit, visit: func(n node) error { return emit(scope.line(n, "")) }})
}
