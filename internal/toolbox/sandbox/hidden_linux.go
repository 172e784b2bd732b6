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
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

// maxHidden limits the hidden matches of one call. Each needs a mount, and bubblewrap accepts a limited number.
const maxHidden = 1000

// hiddenSearch searches the workspace for the matches of hidden globs, under every name that leads to them.
type hiddenSearch struct {
	root  *os.Root
	top   *os.File
	cache *searchcache.Cache
	// tree receives the matches. If tree is nil, the search only collects the matches behind symlinks, in linked.
	tree   *region.Node
	linked []workspace.Link

	globs  workspace.Globs
	hidden map[string]bool
	seen   map[visit]bool
	// links are followed after all real directories, so that only a symlink that adds a match is pinned.
	links []position
}

// visit is a directory that has been searched for one step of a glob.
type visit struct {
	dir  string
	step *step
}

// searchedDirs returns the directories in which the globs of a search could match. It may leave out those that are
// not repositories.
func searchedDirs(seen map[visit]bool) (dirs []string) {
	for at := range seen {
		dirs = append(dirs, at.dir)
	}
	return dirs
}

// position is a path that the search has reached, with the steps of the globs that are still to match.
type position struct {
	path string
	// name is the path as the globs see it, before symlinks are resolved.
	name  string
	steps []*step
	// route lists the paths that were visited to resolve those symlinks.
	route []string
}

// matches reports whether a glob matches a position, and none of its exceptions does.
func (h *hiddenSearch) matches(at position) bool {
	excepts := func(glob workspace.Glob) bool { return len(glob.Except) > 0 }
	return slices.Contains(at.steps, nil) && (!slices.ContainsFunc(h.globs, excepts) || h.globs.Cover(at.name))
}

// hideMatches hides in tree the matches of cmd.Hidden, and the git directories on volumes whose history has a hidden
// file. top is the open workspace.
func (s *Sandbox) hideMatches(ctx context.Context, top *os.File, tree *region.Node, cmd Command) error {
	h := hiddenSearch{root: s.root, top: top, cache: s.searches, tree: tree}
	if err := h.run(ctx, cmd.Hidden); err != nil {
		return err
	}
	return s.hideHistories(ctx, top, tree, cmd, append(searchedDirs(h.seen), cmd.searched...))
}

func (h *hiddenSearch) run(ctx context.Context, globs workspace.Globs) error {
	var patterns []string
	for _, glob := range globs {
		patterns = append(patterns, glob.Pattern)
	}
	steps, err := parseGlobs(patterns)
	if err != nil {
		return err
	}
	h.globs, h.hidden, h.seen = globs, map[string]bool{}, map[visit]bool{}
	_, err = h.search(ctx, position{path: ".", name: ".", steps: reachable(steps)})
	for ; err == nil && len(h.links) > 0; h.links = h.links[1:] {
		err = h.follow(ctx, h.links[0])
	}
	return err
}

// search hides a position that matches, and otherwise searches its entries. empty means that a later search can skip
// the position, until something changes there.
func (h *hiddenSearch) search(ctx context.Context, at position) (empty bool, err error) {
	if h.matches(at) {
		return false, h.hide(at)
	}
	steps := slices.DeleteFunc(slices.Clone(at.steps), func(s *step) bool { return s == nil || h.seen[visit{at.path, s}] })
	if len(steps) == 0 || ctx.Err() != nil {
		return false, ctx.Err()
	}
	for _, s := range steps {
		h.seen[visit{at.path, s}] = true
	}
	empty = searchUnlessEmpty(h.cache, "hidden", at.path, steps, func() (empty bool) {
		empty, err = h.searchEntries(ctx, at, steps)
		return empty
	})
	return empty && len(steps) == len(at.steps), err
}

func (h *hiddenSearch) searchEntries(ctx context.Context, at position, steps []*step) (empty bool, err error) {
	entries, err := candidates(h.root, h.top, at.path, steps)
	switch {
	case errors.Is(err, unix.EACCES):
		// The directory may contain a match, and a process could change the mode that keeps the toolbox out.
		return false, h.hide(at)
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP), err != nil && h.tree == nil:
		return false, nil
	case err != nil:
		return false, fmt.Errorf("searching %.200q: %w; remove that directory, or narrow the globs", at.path, err)
	}
	empty = true
	for _, entry := range entries {
		empty = empty && !mayMarkRepository(entry.Name())
		left := advance(steps, entry.Name())
		if len(left) == 0 || entry.Type().IsRegular() && !slices.Contains(left, nil) {
			continue
		}
		next := position{path: path.Join(at.path, entry.Name()), name: path.Join(at.name, entry.Name()), steps: left, route: at.route}
		emptyBelow := false
		switch {
		case entry.Type() == fs.ModeSymlink:
			h.links = append(h.links, next)
		case entry.IsDir() || h.matches(next):
			if emptyBelow, err = h.search(ctx, next); err != nil {
				return false, err
			}
		}
		empty = empty && emptyBelow
	}
	return empty, nil
}

// candidates returns the entries of dir that steps could match. It lists dir only for a wildcard.
func candidates(root *os.Root, top *os.File, dir string, steps []*step) ([]fs.DirEntry, error) {
	if slices.ContainsFunc(steps, func(s *step) bool { return !s.isLiteral() }) {
		file, err := nofollow.OpenBeneath(top, dir, unix.O_RDONLY|unix.O_DIRECTORY)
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

// follow continues the search at the target of a symlink.
func (h *hiddenSearch) follow(ctx context.Context, link position) error {
	target := position{name: link.name, steps: link.steps, route: slices.Clone(link.route)}
	target.path = nofollow.Trace(h.root, link.path, func(name string) { target.route = append(target.route, name) })
	switch {
	case !workspace.Within(target.path, ".."):
		_, err := h.search(ctx, target)
		return err
	case h.tree != nil && h.matches(link) && readableOutside(strings.TrimPrefix(target.path, "..")):
		return fmt.Errorf("%q is a link that leads out of the workspace, where its target cannot be hidden; remove the link, or narrow the globs", link.path)
	}
	return nil
}

// readableOutside reports whether a sandbox might be able to read name. name is absolute, or empty for the root
// directory.
func readableOutside(name string) bool {
	holds := func(dir string) bool { return workspace.Within(name, dir) }
	others := []string{"/proc", "/dev", "/tmp", path.Dir(image.Home), path.Dir(ScriptPath)}
	return name == "" || name != os.DevNull && slices.ContainsFunc(slices.Concat(image.Dirs(), others), holds)
}

// hide hides a match and pins its route. Otherwise a process could remove a symlink, and the next process would find
// the target not hidden.
func (h *hiddenSearch) hide(at position) error {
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
		h.tree.Pin(name)
	}
	h.tree.Hide(at.path)
	return nil
}
