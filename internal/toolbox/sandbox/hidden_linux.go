package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// maxHidden bounds the matches of one call. Each takes a mount, and bubblewrap accepts only so many.
const maxHidden = 1000

// hider searches the workspace for what globs match, under any name that leads to it.
type hider struct {
	root *os.Root
	top  *os.File
	// tree is nil for a search that only gathers the matches behind links, in linked.
	tree   *region
	linked []workspace.Link

	globs  workspace.Globs
	hidden map[string]bool
	seen   map[visit]bool
	// links wait until the real directories are done, so that only those that add a match get pinned.
	links []place
}

type visit struct {
	dir  string
	step *step
}

// place is a path to which the search has come, with what is left of the globs.
type place struct {
	path string
	// name is the path by which the search came, before links were followed.
	name  string
	steps []*step
	// route holds the paths on which the links that led here depend.
	route []string
}

// matches reports whether a glob ends at a place, and no exception takes the place out again.
func (h *hider) matches(at place) bool {
	excepts := func(glob workspace.Glob) bool { return len(glob.Except) > 0 }
	return slices.Contains(at.steps, nil) && (!slices.ContainsFunc(h.globs, excepts) || h.globs.Cover(at.name))
}

// hideMatches hides in tree what the globs of cmd match in the workspace, which is open as top, and the
// histories on volumes that hold a hidden file.
func (s *Sandbox) hideMatches(ctx context.Context, top *os.File, tree *region, cmd Command) error {
	h := hider{root: s.root, top: top, tree: tree}
	if err := h.run(ctx, cmd.Hidden); err != nil {
		return err
	}
	return s.hideHistories(ctx, top, tree, cmd, append(h.searched(), cmd.searched...))
}

// searched returns the directories in which the globs could match.
func (h *hider) searched() (dirs []string) {
	for at := range h.seen {
		dirs = append(dirs, at.dir)
	}
	return dirs
}

func (h *hider) run(ctx context.Context, globs workspace.Globs) error {
	var patterns []string
	for _, glob := range globs {
		patterns = append(patterns, glob.Pattern)
	}
	steps, err := parseGlobs(patterns)
	if err != nil {
		return err
	}
	h.globs, h.hidden, h.seen = globs, map[string]bool{}, map[visit]bool{}
	err = h.search(ctx, place{path: ".", name: ".", steps: reachable(steps)})
	for ; err == nil && len(h.links) > 0; h.links = h.links[1:] {
		err = h.follow(ctx, h.links[0])
	}
	return err
}

// search hides a place that matches, and looks into one that does not.
func (h *hider) search(ctx context.Context, at place) error {
	if h.matches(at) {
		return h.hide(at)
	}
	steps := slices.DeleteFunc(slices.Clone(at.steps), func(s *step) bool { return s == nil || h.seen[visit{at.path, s}] })
	if len(steps) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	for _, s := range steps {
		h.seen[visit{at.path, s}] = true
	}
	entries, err := candidates(h.root, h.top, at.path, steps)
	switch {
	case errors.Is(err, unix.EACCES):
		// It may hold a match, and a process could change the mode that keeps us out.
		return h.hide(at)
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP), err != nil && h.tree == nil:
		return nil
	case err != nil:
		return fmt.Errorf("searching %.200q: %w; remove that directory, or narrow the globs", at.path, err)
	}
	for _, entry := range entries {
		next := place{path: path.Join(at.path, entry.Name()), name: path.Join(at.name, entry.Name()), steps: advance(steps, entry.Name()), route: at.route}
		switch {
		case len(next.steps) == 0:
		case entry.Type() == fs.ModeSymlink:
			h.links = append(h.links, next)
		case entry.IsDir() || h.matches(next):
			if err := h.search(ctx, next); err != nil {
				return err
			}
		}
	}
	return nil
}

// candidates returns the entries of dir that steps could match. It lists dir only for a wildcard.
func candidates(root *os.Root, top *os.File, dir string, steps []*step) ([]fs.DirEntry, error) {
	if slices.ContainsFunc(steps, func(s *step) bool { return !s.isLiteral() }) {
		file, err := openBeneath(top, dir, unix.O_RDONLY|unix.O_DIRECTORY)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		return file.ReadDir(-1)
	}
	var entries []fs.DirEntry
	for _, s := range steps {
		info, err := root.Lstat(path.Join(dir, s.pattern))
		if err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		} else if !errors.Is(err, unix.ENOENT) {
			return nil, err
		}
	}
	return entries, nil
}

// follow goes on where a link leads.
func (h *hider) follow(ctx context.Context, link place) error {
	target := place{name: link.name, steps: link.steps, route: slices.Clone(link.route)}
	target.path = nofollow.Trace(h.root, link.path, func(name string) { target.route = append(target.route, name) })
	switch {
	case !workspace.Within(target.path, ".."):
		return h.search(ctx, target)
	case h.tree != nil && h.matches(link) && readableOutside(strings.TrimPrefix(target.path, "..")):
		return fmt.Errorf("%q is a link that leads out of the workspace, where its target cannot be hidden; remove the link, or narrow the globs", link.path)
	}
	return nil
}

// readableOutside reports whether a sandbox may have something to read at name, which is absolute, or empty for the root.
func readableOutside(name string) bool {
	holds := func(dir string) bool { return workspace.Within(name, dir) }
	others := []string{"/proc", "/dev", "/tmp", path.Dir(home), path.Dir(ScriptPath)}
	return name == "" || name != os.DevNull && slices.ContainsFunc(slices.Concat(imageDirs(), others), holds)
}

// hide also pins the route, or else a process could take a link away and the next would find no match.
func (h *hider) hide(at place) error {
	if h.tree == nil {
		if at.name != at.path {
			h.linked = append(h.linked, workspace.Link{Name: at.name, Target: at.path})
		}
		return nil
	}
	for name := at.path; name != "."; name = path.Dir(name) {
		if h.hidden[name] {
			return nil
		}
	}
	if len(h.hidden) == maxHidden {
		return fmt.Errorf("more than %d paths match, such as %q; hide their directories instead, or narrow the globs", maxHidden, at.path)
	}
	h.hidden[at.path] = true
	for _, name := range at.route {
		h.tree.pin(name)
	}
	h.tree.hide(at.path)
	return nil
}
