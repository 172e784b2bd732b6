package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// mounter turns a tree of regions into the mounts of one launch.
//
// It rests on the kernel refusing to rename or remove a mount point. So in a writable directory,
// everything that is or leads to a restriction gets a mount, and a placeholder if it is missing.
type mounter struct {
	*launch
	root         *os.File
	placeholders *placeholders
}

// source is an open file of the workspace, to be mounted by descriptor: a name could be swapped for a link.
type source struct {
	*os.File
	kind fs.FileMode
}

// openWorkspace returns the regions of cmd, with what its globs hide, and the directory at their top.
func (s *Sandbox) openWorkspace(ctx context.Context, l *launch, cmd Command) (*region, *os.File, error) {
	tree, err := regionTree(s.root, cmd.Regions)
	if err != nil {
		return nil, nil, err
	}
	root, err := s.root.Open(".")
	if err != nil {
		return nil, nil, fmt.Errorf("opening the workspace: %w", err)
	}
	l.own(root)
	if err := s.hideMatches(ctx, root, tree, cmd); err != nil {
		return nil, nil, fmt.Errorf("applying sandbox.hidden: %w", err)
	}
	return tree, root, nil
}

// mountWorkspace returns the tree that it has mounted.
func (s *Sandbox) mountWorkspace(ctx context.Context, l *launch, cmd Command) (*region, error) {
	tree, root, err := s.openWorkspace(ctx, l, cmd)
	if err != nil {
		return nil, err
	}
	m := mounter{launch: l, root: root, placeholders: s.placeholders}
	return tree, m.mount(tree, source{root, fs.ModeDir}, tree.own, "")
}

// mount gives r its access, where its parent's mount gives it outer, and goes on to its children.
func (m mounter) mount(r *region, src source, access, outer workspace.Access) error {
	found, access, err := m.openChildren(r, src, access)
	if err != nil {
		return err
	}
	dest := path.Join(workspace.Root, r.path)
	switch pinned := outer == workspace.Writable && r.restricts(); {
	case access == outer && !pinned:
	case access == workspace.Writable && m.stage != nil:
		if err := m.stage.cover(m.launch, src, r.path); err != nil {
			return fmt.Errorf("putting %q on a throw-away layer: %w", r.path, err)
		}
	case access == workspace.Writable:
		m.add("--bind-fd", m.pass(src.File), dest)
	case access == workspace.ReadOnly:
		m.add("--ro-bind-fd", m.pass(src.File), dest)
	case src.kind == fs.ModeDir:
		// It can be crossed, to reach the regions below, but not listed.
		m.add("--perms", "0111", "--tmpfs", dest)
		defer m.add("--remount-ro", dest)
	default:
		empty, err := m.data("")
		if err != nil {
			return err
		}
		m.add("--perms", "0000", "--ro-bind-data", empty, dest)
	}
	for _, child := range r.sortedChildren() {
		if src, ok := found[child]; ok {
			if err := m.mount(child, src, child.access(access), access); err != nil {
				return err
			}
		}
	}
	return nil
}

// openChildren opens those children of r that can be mounted on. If one that carries a restriction
// cannot be, it returns a stricter access for r, so that the process gets less and never more.
func (m mounter) openChildren(r *region, dir source, access workspace.Access) (map[*region]source, workspace.Access, error) {
	if dir.kind != fs.ModeDir {
		return nil, access, nil
	}
	found := map[*region]source{}
	unguarded := false
	for _, child := range r.sortedChildren() {
		guard := access == workspace.Writable && child.restricts()
		src, err := m.open(child.path, guard || child.grants())
		switch {
		case err == nil:
			found[child] = src
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ELOOP):
			unguarded = unguarded || guard
		case errors.Is(err, unix.EACCES):
			// The directory's mode keeps us out, but a process could change that, now or while this one runs.
			if child.restricts() {
				return nil, workspace.Hidden, nil
			}
		case !errors.Is(err, unix.ENAMETOOLONG) || len(path.Base(child.path)) <= unix.NAME_MAX:
			return nil, "", fmt.Errorf("opening the region %q: %w", child.path, err)
		}
	}
	if unguarded {
		return m.freeze(r)
	}
	return found, access, nil
}

// freeze makes the writable directory r read-only, and keeps its present entries as they would have been.
func (m mounter) freeze(r *region) (map[*region]source, workspace.Access, error) {
	// What cannot be listed stays read-only.
	entries, _ := fs.ReadDir(m.placeholders.root.FS(), r.path)
	for _, entry := range entries {
		child := r.child(entry.Name())
		child.own = child.access(workspace.Writable)
	}
	return m.openChildren(r, source{kind: fs.ModeDir}, workspace.ReadOnly)
}

// open opens name without following a symlink. With create, it tries to put a placeholder for a missing one.
func (m mounter) open(name string, create bool) (source, error) {
	m.placeholders.hold(name)
	m.held = append(m.held, name)
	file, err := openBeneath(m.root, name, unix.O_PATH)
	if create && errors.Is(err, unix.ENOENT) {
		// If this fails the name is still missing, or another call has just made it.
		_ = m.placeholders.create(name)
		file, err = openBeneath(m.root, name, unix.O_PATH)
	}
	if err == nil {
		m.own(file)
	}
	return asSource(file, err)
}

// asSource takes the result of opening a file.
func asSource(file *os.File, err error) (source, error) {
	if err != nil {
		return source{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return source{}, errors.Join(err, file.Close())
	}
	return source{file, info.Mode().Type()}, nil
}

// openBeneath opens name below dir, following no symlink.
func openBeneath(dir *os.File, name string, flags uint64) (*os.File, error) {
	how := &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(int(dir.Fd()), name, how)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path.Join(dir.Name(), name)), nil
}
