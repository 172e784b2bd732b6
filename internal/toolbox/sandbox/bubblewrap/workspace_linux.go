package bubblewrap

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// mounter turns a tree of regions into mounts.
//
// It relies on the kernel refusing to rename or remove a mount point. So inside a writable directory, each restricted
// path and each directory on the way to one gets a mount, on a placeholder if the path is missing.
type mounter struct {
	*launch
	workspace backend.Workspace
}

// mountWorkspace adds the mounts of the workspace, and returns its regions.
func mountWorkspace(l *launch, p backend.Process) (*region.Node, error) {
	w, err := p.OpenWorkspace()
	if err != nil {
		return nil, err
	}
	return w.Regions, mounter{l, w}.mount(w.Regions, w.Top, w.Regions.Own, "")
}

// mount adds the mounts for r and its children. r must get access, and would inherit outer from the mount above it.
func (m mounter) mount(r *region.Node, src region.File, access, outer workspace.Access) error {
	found, access, err := m.openChildren(r, src, access)
	if err != nil {
		return err
	}
	dest := path.Join(workspace.Root, r.Path)
	switch pinned := outer == workspace.Writable && r.HasRestriction(); {
	case access == outer && !pinned:
	case access == workspace.Writable && m.overlays != nil:
		if err := m.overlays.cover(m.launch, src, r.Path); err != nil {
			return fmt.Errorf("putting %q on a throw-away layer: %w", r.Path, err)
		}
	case access == workspace.Writable:
		m.add("--bind-fd", m.pass(src.File), dest)
	case access == workspace.ReadOnly:
		m.add("--ro-bind-fd", m.pass(src.File), dest)
	case src.Type == fs.ModeDir:
		// A process can pass through the directory to the regions below, but cannot list it.
		m.add("--perms", "0111", "--tmpfs", dest)
		defer m.add("--remount-ro", dest)
	default:
		empty, err := m.data("")
		if err != nil {
			return err
		}
		m.add("--perms", "0000", "--ro-bind-data", empty, dest)
	}
	for _, child := range r.SortedChildren() {
		if src, ok := found[child]; ok {
			if err := m.mount(child, src, child.Access(access), access); err != nil {
				return err
			}
		}
	}
	return nil
}

// openChildren opens the children of r that can be mounted on. If a child with a restriction cannot be mounted on, it
// returns a stricter access for r, so that the process never gets more than its regions allow.
func (m mounter) openChildren(r *region.Node, dir region.File, access workspace.Access) (map[*region.Node]region.File, workspace.Access, error) {
	if dir.Type != fs.ModeDir {
		return nil, access, nil
	}
	found := map[*region.Node]region.File{}
	unprotected := false
	for _, child := range r.SortedChildren() {
		needsMount := access == workspace.Writable && child.HasRestriction()
		src, err := m.OpenRegion(m.workspace, child.Path, needsMount || child.HasWritable())
		switch {
		case err == nil:
			found[child] = src
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ELOOP):
			unprotected = unprotected || needsMount
		case errors.Is(err, unix.EACCES):
			// The directory's mode keeps the toolbox out, but a sandboxed process could change the mode at any time.
			if child.HasRestriction() {
				return nil, workspace.Hidden, nil
			}
		case !errors.Is(err, unix.ENAMETOOLONG) || len(path.Base(child.Path)) <= unix.NAME_MAX:
			return nil, "", fmt.Errorf("opening the region %q: %w", child.Path, err)
		}
	}
	if unprotected {
		return m.makeReadOnly(r)
	}
	return found, access, nil
}

// makeReadOnly makes the writable directory r read-only, while its existing entries keep the access that they had.
func (m mounter) makeReadOnly(r *region.Node) (map[*region.Node]region.File, workspace.Access, error) {
	// Entries that cannot be listed stay read-only.
	entries, _ := fs.ReadDir(m.workspace.Root.FS(), r.Path)
	for _, entry := range entries {
		child := r.Child(entry.Name())
		child.Own = child.Access(workspace.Writable)
	}
	return m.openChildren(r, region.File{Type: fs.ModeDir}, workspace.ReadOnly)
}
