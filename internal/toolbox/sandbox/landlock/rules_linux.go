package landlock

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// ruleBuilder turns a tree of regions into Landlock rules.
//
// A rule applies to everything below its directory, and no deeper rule can take a right away. So a directory gets only
// the rights that everything in it may have, and each of its existing entries gets a rule for the rest.
type ruleBuilder struct {
	rules ruleset
	// top is the real path of the tree's root.
	top string
	// open opens a region, on a placeholder if it is missing and create is set. The ruleBuilder does not close the
	// file.
	open  func(name string, create bool) (region.File, error)
	paths *supervisedPaths
	// fixedDirs are the writable directories in which no entry can be created, removed or renamed.
	fixedDirs []string
}

// supervisedPaths are the real paths by which the supervisor decides what Landlock cannot.
type supervisedPaths struct {
	// writable paths, and everything below them, may have their mode, owner and times changed.
	writable []string
	// listable directories may be listed. A Landlock rule cannot allow that, as it would cover a hidden directory too.
	listable []string
}

// grant adds the rules that come closest to giving r its access. ceiling is the most that a rule above r may allow.
func (b *ruleBuilder) grant(r *region.Node, src region.File, access workspace.Access) (ceiling rights, err error) {
	wanted := rightsOf[access]
	granted := wanted
	if src.Type.IsDir() {
		for _, child := range r.SortedChildren() {
			ceiling, err := b.grantChild(child, child.Access(access))
			if errors.Is(err, unix.EACCES) {
				// The directory's mode keeps the toolbox out, but the mode could change while the process runs.
				return 0, nil
			}
			if err != nil {
				return 0, err
			}
			granted &= ceiling
		}
	}
	if granted != wanted {
		if err := b.grantEntries(r, src, wanted); err != nil {
			return 0, err
		}
		if granted&listRight == 0 {
			b.paths.listable = append(b.paths.listable, path.Join(b.top, r.Path))
		}
		if access == workspace.Writable {
			b.fixedDirs = append(b.fixedDirs, r.Path)
		}
	}
	ceiling = granted
	if !src.Type.IsDir() {
		ceiling |= listRight
	}
	return ceiling, b.allow(r.Path, src, granted)
}

func (b *ruleBuilder) grantChild(r *region.Node, access workspace.Access) (ceiling rights, err error) {
	src, err := b.open(r.Path, r.HasWritable())
	switch {
	case err == nil:
		ceiling, err = b.grant(r, src, access)
	case errors.Is(err, unix.ELOOP), errors.Is(err, unix.ENAMETOOLONG) && len(path.Base(r.Path)) > unix.NAME_MAX:
		// The path is a symlink or cannot exist. The tree has the same restriction on the target of a symlink.
		ceiling, err = writeRights, nil
	case errors.Is(err, unix.ENOENT) && r.Any(func(r *region.Node) bool { return r.Own == workspace.Hidden }):
		return 0, nil
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EACCES) && !r.HasRestriction():
		ceiling, err = writeRights, nil
	default:
		return 0, fmt.Errorf("opening the region %q: %w", r.Path, err)
	}
	if r.HasRestriction() {
		// With write rights on the parent, a process could create, replace or move the restricted path.
		ceiling &= readRights
	}
	return ceiling, err
}

// grantEntries adds a rule for each entry of dir that is not a region itself. An entry that cannot be opened gets none.
func (b *ruleBuilder) grantEntries(r *region.Node, dir region.File, wanted rights) error {
	entries, _ := os.ReadDir(nofollow.ProcPath(dir.File))
	for _, entry := range entries {
		if r.Children[entry.Name()] != nil || entry.Type() == fs.ModeSymlink {
			continue
		}
		if src, err := region.NewFile(nofollow.OpenBeneath(dir.File, entry.Name(), unix.O_PATH)); err == nil {
			if err := errors.Join(b.allow(path.Join(r.Path, entry.Name()), src, wanted), src.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *ruleBuilder) allow(name string, src region.File, granted rights) error {
	if granted == writeRights {
		b.paths.writable = append(b.paths.writable, path.Join(b.top, name))
	}
	return b.rules.allow(src, granted)
}

// note tells the model where the process gets less than its regions allow. It is "" if there is no such place.
func (b *ruleBuilder) note() string {
	const maxNamed = 8
	if len(b.fixedDirs) == 0 {
		return ""
	}
	slices.Sort(b.fixedDirs)
	var names []string
	for _, name := range b.fixedDirs[:min(len(b.fixedDirs), maxNamed)] {
		names = append(names, fmt.Sprintf("%.100q", name))
	}
	if more := len(b.fixedDirs) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return "This sandbox cannot create, remove or rename entries directly in " + strings.Join(names, ", ") +
		", because a protected path lies below. Existing files there can be written in place, and other directories work as usual." +
		" Create what you need there with write_file or create_directory first." +
		" Git cannot stash, clean or check out files there, so commit them instead."
}

// systemRights are the rights of a process outside the image, the workspace and scratch. Missing paths are skipped.
var systemRights = map[string]rights{
	"/proc": readRights, helper.Self: readRights, "/dev/shm": writeRights,
	"/dev/null": fileRights, "/dev/zero": fileRights, "/dev/full": fileRights, "/dev/random": readRights, "/dev/urandom": readRights,
}

// allowImage lets a process read the image, but nothing that is mounted into it.
func allowImage(resources *backend.Resources, rules ruleset, dirs layout, paths *supervisedPaths) error {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return fmt.Errorf("listing the mounts: %w", err)
	}
	excluded := []string{dirs.workspace, dirs.scratch}
	for _, mount := range mounts {
		excluded = append(excluded, mount.Mountpoint)
	}
	// In reverse order a directory comes after its contents, so hiding the directory drops their nodes.
	slices.Sort(excluded)
	slices.Reverse(excluded)
	tree := &region.Node{Path: ".", Own: workspace.Hidden}
	for _, dir := range image.Dirs() {
		if workspace.Within(dir, dirs.workspace) || workspace.Within(dir, dirs.scratch) {
			continue
		}
		node, _ := tree.Add(dir[1:])
		node.Own = workspace.ReadOnly
		for _, name := range excluded {
			if strings.HasPrefix(name, dir+"/") {
				tree.Hide(name[1:])
			}
		}
	}
	root, err := os.OpenFile("/", unix.O_PATH, 0)
	if err != nil {
		return err
	}
	resources.Own(root)
	b := ruleBuilder{rules: rules, top: "/", paths: paths, open: func(name string, _ bool) (region.File, error) {
		src, err := region.NewFile(nofollow.OpenBeneath(root, name, unix.O_PATH))
		if err == nil {
			resources.Own(src.File)
		}
		return src, err
	}}
	_, err = b.grant(tree, region.File{File: root, Type: fs.ModeDir}, tree.Own)
	return err
}

// allowOwnFiles gives a process its devices and its directories in scratch.
func allowOwnFiles(rules ruleset, dirs layout, paths *supervisedPaths) error {
	own := maps.Clone(systemRights)
	own[dirs.call] = readRights
	for _, dir := range []string{dirs.home, dirs.sharedTmp, dirs.tmp, dirs.outbox} {
		own[dir] = writeRights
	}
	for name, granted := range own {
		err := rules.allowPath(name, granted)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case granted == writeRights:
			paths.writable = append(paths.writable, name)
		}
	}
	return nil
}
