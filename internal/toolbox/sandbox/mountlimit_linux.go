package sandbox

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// maxMatchMounts limits the mounts for the matches of rule globs, including the directories above the matches.
const maxMatchMounts = 1000

// fitMountLimit replaces the added regions with stricter regions for whole directories, until they need at most
// maxMatchMounts. It returns those directories.
func (m accessMap) fitMountLimit(added map[string]bool) (dirs []string, err error) {
	const maxDirs = 16
	for {
		counts := mountsBelow(added)
		excess := counts["."] - maxMatchMounts
		if excess <= 0 {
			return dirs, nil
		}
		if slices.Contains(dirs, ".") {
			return nil, fmt.Errorf("more than %d paths match the globs of rules that block reading; name their directories instead", maxMatchMounts)
		}
		dir := "."
		if len(dirs) < maxDirs {
			dir = fullestDir(counts, excess)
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
					m[name] = region.Stricter(access, workspace.ReadOnly)
				}
			}
		}
	}
}

// mountsBelow counts, for each directory, the mounts below it: one for each name and each directory on the way to a
// name.
func mountsBelow(names map[string]bool) map[string]int {
	counts, counted := map[string]int{}, map[string]bool{".": true}
	for name := range names {
		for ; !counted[name]; name = path.Dir(name) {
			counted[name] = true
			for above := range workspace.PathAndParents(path.Dir(name)) {
				counts[above]++
			}
		}
	}
	return counts
}

// fullestDir returns the top-level directory with the most mounts, or the deepest directory in it that has at least
// excess mounts.
func fullestDir(counts map[string]int, excess int) string {
	names := slices.SortedFunc(maps.Keys(counts), strings.Compare)
	for dir := "."; ; {
		fullest := ""
		for _, name := range names {
			if name != "." && path.Dir(name) == dir && counts[name] > counts[fullest] {
				fullest = name
			}
		}
		if fullest == "" || dir != "." && counts[fullest] < excess {
			return dir
		}
		dir = fullest
	}
}
