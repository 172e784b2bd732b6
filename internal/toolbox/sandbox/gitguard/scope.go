package gitguard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// grants holds the regions of each process that is watched.
type grants [][]workspace.Region

var everything = grants{{{Path: ".", Access: workspace.Writable}}}

func (g grants) has(regions []workspace.Region) bool {
	return slices.ContainsFunc(g, func(other []workspace.Region) bool { return slices.Equal(regions, other) })
}

// tops returns the paths of the writable regions.
func (g grants) tops() []string {
	var tops []string
	for _, r := range slices.Concat(g...) {
		if r.Access == workspace.Writable {
			tops = append(tops, r.Path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(tops)))
}

// writable reports whether any of the processes can write a path. For each, the deepest region decides.
func (g grants) writable(name string) bool {
	return slices.ContainsFunc(g, func(regions []workspace.Region) bool {
		for dir := range workspace.Lineage(name) {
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

// isReadOnly reports whether a path is on a read-only volume, where a change is someone else's.
func (s *scan) isReadOnly(name string) bool {
	return slices.ContainsFunc(s.readOnly, func(volume string) bool { return workspace.Within(name, volume) })
}

// guards reports whether a change at a path is ours to undo.
func (s *scan) guards(name string) bool { return s.grants.writable(name) && !s.isReadOnly(name) }
