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
)

// Shape identifies the files to which a sandbox for cmd would now tie its rules. A sandbox that was
// started under another shape may miss a hidden file, have lost a mount, or lack a file that it should have.
func (s *Sandbox) Shape(ctx context.Context, cmd Command) (string, error) {
	cmd, err := s.applyRules(ctx, cmd)
	if err != nil {
		return "", err
	}
	var l launch
	defer l.closeFiles()
	tree, root, err := s.openWorkspace(ctx, &l, cmd)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	s.describe(sum, root, tree, tree.own)
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

func (s *Sandbox) describe(to io.Writer, root *os.File, r *region, access workspace.Access) {
	_, _ = fmt.Fprintf(to, "%q %s %t\n", r.path, r.own, r.pinned)
	s.identify(to, root, r.path)
	children := r.sortedChildren()
	stricterBelow := func(child *region) bool {
		return child.has(func(r *region) bool { return strictness[r.own] > strictness[access] })
	}
	// Landlock grants the entries of such a directory one by one.
	if s.config.Backend == Landlock && slices.ContainsFunc(children, stricterBelow) {
		if dir, err := openBeneath(root, r.path, unix.O_RDONLY|unix.O_DIRECTORY); err == nil {
			names, _ := dir.Readdirnames(-1)
			_ = dir.Close()
			for _, name := range slices.Sorted(slices.Values(names)) {
				s.identify(to, root, path.Join(r.path, name))
			}
		}
	}
	for _, child := range children {
		s.describe(to, root, child, child.access(access))
	}
}

// identify writes nothing for a placeholder, which stands for what is missing.
func (s *Sandbox) identify(to io.Writer, root *os.File, name string) {
	var file unix.Statx_t
	if !s.placeholders.has(name) && unix.Statx(int(root.Fd()), name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &file) == nil {
		// The number of an inode is soon used again.
		_, _ = fmt.Fprintf(to, "%q %d %v\n", name, file.Ino, file.Btime)
	}
}

func (p *placeholders) has(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.made[name]
}
