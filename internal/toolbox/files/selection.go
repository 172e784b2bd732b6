package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Scope is what find_files and search_files work on: the paths below Start that Globs select and that git
// does not ignore, or Start itself if it is a file.
type Scope struct {
	Start, Globs string
	// Link, if set, is a symlink below Start. Only the target of that symlink is then walked.
	Link toolboxrpc.Symlink
}

func (s Scope) root() string { return cmp.Or(s.Link.Target, s.Start) }

// line returns the line that names a node, as a result or as an omission.
func (s Scope) line(n node, omission toolboxrpc.Omission) Line {
	line := Line{Path: n.path, Text: display(s.Link.Rename(n.path)), Omission: omission}
	if n.Type.IsDir() {
		line.Text += "/"
	}
	return line
}

// selection is a walk of a scope.
type selection struct {
	Scope
	// contents is set for a search of the files' contents, and not of their names. The walk then visits only regular files.
	contents bool
	visit    func(node) error
	// emit receives the lines about what was left out.
	emit Emit

	filter    filter
	workspace *os.Root
}

func (w *Workspace) walkSelection(ctx context.Context, s selection) (err error) {
	s.workspace = w.root
	s.filter, err = parseFilter(s.Globs, s.contents)
	if err != nil {
		return err
	}
	return w.withNode(s.root(), func(start node) error {
		switch {
		case start.Type == fs.ModeSymlink:
			return nofollow.ErrSymlink
		case start.Type.IsDir():
			return s.walkDir(ctx, start, w.ignoreStateAt(ctx, start.path))
		case s.selects(start) && (!s.contents || start.Type.IsRegular()):
			return s.visit(start)
		}
		return nil
	})
}

func (s selection) selects(n node) bool {
	return s.filter.selects(s.Start, s.Link.Rename(n.path), n.Type.IsDir())
}

func (s selection) walkDir(ctx context.Context, n node, outer ignoreState) error {
	err := n.enter(func(dir nofollow.Dir) error {
		inner, notices := outer.enter(dir, n.path)
		for _, notice := range notices {
			if err := s.emit(notice); err != nil {
				return err
			}
		}
		return eachChild(ctx, dir, n.path, func(child node) error { return s.walkEntry(ctx, child, inner) })
	})
	if cause, ok := errors.AsType[unreadableError](err); ok {
		return s.emit(skipped(n.path, cause.error))
	}
	return err
}

func (s selection) walkEntry(ctx context.Context, n node, in ignoreState) error {
	isDir, isLink, wanted := n.Type.IsDir(), n.Type == fs.ModeSymlink, s.selects(n)
	switch {
	case n.Name == gitDir || !isDir && !isLink && !wanted:
		return nil
	case in.rules.Ignores(n.path, isDir):
		return s.emit(s.line(n, toolboxrpc.OmittedIgnored))
	case wanted && (!s.contents || n.Type.IsRegular()):
		if err := s.visit(n); err != nil {
			return err
		}
	}
	switch {
	case isDir:
		return s.walkDir(ctx, n, in)
	case isLink:
		return s.reportLink(n, wanted)
	}
	return nil
}

// reportLink emits a symlink whose target may hold more results. It does not look at a target outside the workspace.
func (s selection) reportLink(n node, wanted bool) error {
	line := s.line(n, toolboxrpc.OmittedLink)
	line.Target = nofollow.Resolve(s.workspace, n.path)
	info, err := nofollow.InParent(s.workspace, line.Target, (*os.Root).Lstat)
	if workspace.Within(line.Target, "..") || err == nil && info.IsDir() || wanted && s.contents {
		return s.emit(line)
	}
	return nil
}

func skipped(name string, err error) Line {
	return Line{Path: name, Text: fmt.Sprintf("[Skipped %v.]", pathError(name, err))}
}
