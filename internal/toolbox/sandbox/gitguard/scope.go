package gitguard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// regionSets holds the regions of each watched process.
type regionSets [][]workspace.Region

var everything = regionSets{{{Path: ".", Access: workspace.Writable}}}

func (sets regionSets) has(regions []workspace.Region) bool {
	return slices.ContainsFunc(sets, func(other []workspace.Region) bool { return slices.Equal(regions, other) })
}

// writableRoots returns the paths of the writable regions.
func (sets regionSets) writableRoots() []string {
	var roots []string
	for _, r := range slices.Concat(sets...) {
		if r.Access == workspace.Writable {
			roots = append(roots, r.Path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(roots)))
}

// writable reports whether any of the processes can write a path. For each process, its deepest region decides.
func (sets regionSets) writable(name string) bool {
	return slices.ContainsFunc(sets, func(regions []workspace.Region) bool {
		for dir := range workspace.PathAndParents(name) {
			here := func(r workspace.Region) bool { return r.Path == dir }
			if slices.ContainsFunc(regions, here) {
				return !slices.ContainsFunc(regions, func(r workspace.Region) bool { return here(r) && r.Access != workspace.Writable })
			}
		}
		return false
	})
}

// readOnlyMountsBelow returns the read-only mount points inside a directory, relative to it.
func readOnlyMountsBelow(dir string) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the workspace: %w", err)
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("listing the volumes: %w", err)
	}
	return readOnlyBelow(dir, mounts), nil
}

func readOnlyBelow(dir string, mounts []*mountinfo.Info) (below []string) {
	for _, mount := range mounts {
		name, err := filepath.Rel(dir, mount.Mountpoint)
		if err == nil && name != "." && filepath.IsLocal(name) && isMountedReadOnly(mount) {
			below = append(below, name)
		}
	}
	return below
}

func isMountedReadOnly(mount *mountinfo.Info) bool {
	return slices.Contains(strings.Split(mount.Options, ","), "ro")
}

// isReadOnly reports whether a path is on a read-only volume, where no watched process can have made a change.
func (s *scan) isReadOnly(name string) bool {
	return slices.ContainsFunc(s.readOnly, func(volume string) bool { return workspace.Within(name, volume) })
}

// mayUndo reports whether a watched process could have changed a path.
func (s *scan) mayUndo(name string) bool { return s.regions.writable(name) && !s.isReadOnly(name) }
