package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// Fingerprint identifies the files to which a sandbox for cmd would attach its mounts or rules now. If the fingerprint
// has changed since a sandbox started, that sandbox may show a hidden file, have lost a mount, or lack access to a
// file.
func (s *Sandbox) Fingerprint(ctx context.Context, cmd Command) (string, error) {
	cmd, err := s.applyRules(ctx, cmd)
	if err != nil {
		return "", err
	}
	var resources backend.Resources
	defer resources.CloseFiles()
	w, err := s.openWorkspace(ctx, &resources, cmd)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	s.describe(sum, w.Top.File, w.Regions, w.Regions.Own)
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

func (s *Sandbox) describe(to io.Writer, root *os.File, r *region.Node, access workspace.Access) {
	_, _ = fmt.Fprintf(to, "%q %s %t\n", r.Path, r.Own, r.Pinned)
	s.identify(to, root, r.Path)
	children := r.SortedChildren()
	stricterBelow := func(child *region.Node) bool {
		return child.Any(func(r *region.Node) bool { return region.Stricter(r.Own, access) != access })
	}
	if s.traits.RulePerEntry && slices.ContainsFunc(children, stricterBelow) {
		if dir, err := nofollow.OpenBeneath(root, r.Path, unix.O_RDONLY|unix.O_DIRECTORY); err == nil {
			names, _ := dir.Readdirnames(-1)
			_ = dir.Close()
			for _, name := range slices.Sorted(slices.Values(names)) {
				s.identify(to, root, path.Join(r.Path, name))
			}
		}
	}
	for _, child := range children {
		s.describe(to, root, child, child.Access(access))
	}
}

// identify writes the identity of a file. It writes nothing for a placeholder, which stands for a missing file.
func (s *Sandbox) identify(to io.Writer, root *os.File, name string) {
	var file unix.Statx_t
	if !s.placeholders.Has(name) && unix.Statx(int(root.Fd()), name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &file) == nil {
		// Inode numbers are soon reused, so the birth time is included.
		_, _ = fmt.Fprintf(to, "%q %d %v\n", name, file.Ino, file.Btime)
	}
}
