package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// granter turns a tree of regions into Landlock rules.
//
// A rule holds for all that is below it, and none can take a right away. So a directory gets only the
// rights that everything in it may have, and its present entries get the rest one by one.
type granter struct {
	rules ruleset
	// top is the real name of the tree's root.
	top string
	// open opens a region, for which create asks for a placeholder. What it opens is closed for us.
	open func(name string, create bool) (source, error)
	*places
	// frozen are the writable directories that take no new entries.
	frozen []string
}

// places are the real names by which the broker decides what Landlock cannot.
type places struct {
	// writable may be changed, with all that is below them.
	writable []string
	// listable may be listed, though a rule that said so would reach a hidden directory.
	listable []string
}

// grant gives r its access as far as can be, and returns the most that a rule above it may grant.
func (g *granter) grant(r *region, src source, access workspace.Access) (ceiling rights, err error) {
	wanted := rightsOf[access]
	granted := wanted
	if src.kind.IsDir() {
		for _, child := range r.sortedChildren() {
			ceiling, err := g.grantChild(child, child.access(access))
			if errors.Is(err, unix.EACCES) {
				// The directory's mode keeps us out, but it could change while the process runs.
				return 0, nil
			} else if err != nil {
				return 0, err
			}
			granted &= ceiling
		}
	}
	if granted != wanted {
		if err := g.grantEntries(r, src, wanted); err != nil {
			return 0, err
		}
		if granted&listRight == 0 {
			g.listable = append(g.listable, path.Join(g.top, r.path))
		}
		if access == workspace.Writable {
			g.frozen = append(g.frozen, r.path)
		}
	}
	if ceiling = granted; !src.kind.IsDir() {
		ceiling |= listRight
	}
	return ceiling, g.allow(r.path, src, granted)
}

func (g *granter) grantChild(r *region, access workspace.Access) (ceiling rights, err error) {
	src, err := g.open(r.path, r.grants())
	switch {
	case err == nil:
		ceiling, err = g.grant(r, src, access)
	case errors.Is(err, unix.ELOOP), errors.Is(err, unix.ENAMETOOLONG) && len(path.Base(r.path)) > unix.NAME_MAX:
		// The tree has the restriction again where a link leads.
		ceiling, err = writeRights, nil
	case errors.Is(err, unix.ENOENT) && r.has(func(r *region) bool { return r.own == workspace.Hidden }):
		return 0, nil
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EACCES) && !r.restricts():
		ceiling, err = writeRights, nil
	default:
		return 0, fmt.Errorf("opening the region %q: %w", r.path, err)
	}
	if r.restricts() {
		// Else it could be made, replaced or moved away.
		ceiling &= readRights
	}
	return ceiling, err
}

// grantEntries gives wanted to those entries of a directory that are not regions. What cannot be opened gets nothing.
func (g *granter) grantEntries(r *region, dir source, wanted rights) error {
	entries, _ := os.ReadDir(descriptorPath(dir.File))
	for _, entry := range entries {
		if r.children[entry.Name()] != nil || entry.Type() == fs.ModeSymlink {
			continue
		}
		if src, err := asSource(openBeneath(dir.File, entry.Name(), unix.O_PATH)); err == nil {
			if err := errors.Join(g.allow(path.Join(r.path, entry.Name()), src, wanted), src.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *granter) allow(name string, src source, granted rights) error {
	if granted == writeRights {
		g.writable = append(g.writable, path.Join(g.top, name))
	}
	return g.rules.allow(src, granted)
}

// note says where a process gets less than its regions grant, if anywhere.
func (g *granter) note() string {
	const maxNamed = 8
	if len(g.frozen) == 0 {
		return ""
	}
	slices.Sort(g.frozen)
	var names []string
	for _, name := range g.frozen[:min(len(g.frozen), maxNamed)] {
		names = append(names, fmt.Sprintf("%.100q", name))
	}
	if more := len(g.frozen) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return "This sandbox cannot create, remove or rename entries directly in " + strings.Join(names, ", ") +
		", because a protected path lies below. Existing files there can be written in place, and other directories work as usual." +
		" Create what you need there with write_file or create_directory first." +
		" Git cannot stash, clean or check out files there, so commit them instead."
}
