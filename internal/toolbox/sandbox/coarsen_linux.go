package sandbox

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// maxMatchMounts bounds the mounts that the matches of rule globs take, with the directories above them.
const maxMatchMounts = 1000

// coarsen replaces added regions by stricter ones for whole directories, until a sandbox can hold them
// all. It returns those directories.
func (m accessMap) coarsen(added map[string]bool) (dirs []string, err error) {
	const maxDirs = 16
	for {
		weights := mountsBelow(added)
		excess := weights["."] - maxMatchMounts
		if excess <= 0 {
			return dirs, nil
		}
		if slices.Contains(dirs, ".") {
			return nil, fmt.Errorf("more than %d paths match the globs of rules that block reading; name their directories instead", maxMatchMounts)
		}
		dir := "."
		if len(dirs) < maxDirs {
			dir = heaviestDir(weights, excess)
		}
		dirs = append(dirs, dir)
		protects := false
		for name := range added {
			if workspace.Within(name, dir) && name != dir && m[name] != workspace.Hidden {
				protects = protects || m[name] == workspace.ReadOnly
				delete(m, name)
				delete(added, name)
			}
		}
		if protects {
			m[dir] = m.at(dir)
			for name, access := range m {
				if workspace.Within(name, dir) {
					m[name] = stricter(access, workspace.ReadOnly)
				}
			}
		}
	}
}

// mountsBelow counts, for each directory, the paths below it that are or lead to one of names.
func mountsBelow(names map[string]bool) map[string]int {
	weights, counted := map[string]int{}, map[string]bool{".": true}
	for name := range names {
		for ; !counted[name]; name = path.Dir(name) {
			counted[name] = true
			for above := range workspace.Lineage(path.Dir(name)) {
				weights[above]++
			}
		}
	}
	return weights
}

// heaviestDir returns the heaviest directory at the top, or a deeper one in it that still has the excess.
func heaviestDir(weights map[string]int, excess int) string {
	names := slices.SortedFunc(maps.Keys(weights), strings.Compare)
	for dir := "."; ; {
		heaviest := ""
		for _, name := range names {
			if name != "." && path.Dir(name) == dir && weights[name] > weights[heaviest] {
				heaviest = name
			}
		}
		if heaviest == "" || dir != "." && weights[heaviest] < excess {
			return dir
		}
		dir = heaviest
	}
}
