package shell

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// places are the directories that the shell may be in: clean absolute paths, or "" for an unknown one.
// A relative path starts at workTree, and is unknown too, except to git.
// There are none where the script cannot get. A value is never changed, so it can be shared.
type places []string

const (
	// maxPlaces is how many directories are told apart. Any more are unknown.
	maxPlaces = 16
	// maxPath is the length of the longest directory that is followed.
	maxPath = 512
	scratch = "/tmp"
	// workTree stands for the top of the repository that the shell was in.
	workTree = "worktree"
)

var (
	start    = places{workspace.Root}
	anywhere = places{""}
)

func (p places) union(other places) places {
	if len(p) == 0 {
		return other
	}
	for _, dir := range other {
		if slices.Contains(p, dir) {
			continue
		}
		if len(p) >= maxPlaces {
			dir = ""
		}
		if !slices.Contains(p, dir) {
			p = append(slices.Clip(p), dir)
		}
	}
	return p
}

// inScratch reports whether all the places are /tmp or below.
func (p places) inScratch() bool {
	return len(p) > 0 && !slices.ContainsFunc(p, func(dir string) bool { return dir != scratch && !strings.HasPrefix(dir, scratch+"/") })
}

func (p places) bytes() (n int) {
	for _, dir := range p {
		n += len(dir)
	}
	return n
}

// outcome is where the shell may be after a command, by whether that succeeded.
type outcome struct{ ok, failed places }

func (o outcome) either() places { return o.ok.union(o.failed) }

func (o outcome) or(other outcome) outcome {
	return outcome{o.ok.union(other.ok), o.failed.union(other.failed)}
}

func (w *walker) stay() outcome { return outcome{w.dirs, w.dirs} }

// enter returns where a change to dir leads.
func (w *walker) enter(dir program.Arg) places {
	var result places
	switch to := dir.Text; {
	case dir.Computed || to == "-" || strings.HasPrefix(to, "~") || len(to) > maxPath:
		result = anywhere
	case path.IsAbs(to):
		result = places{path.Clean(to)}
	case len(w.dirs) == 0:
		// It seems out of reach, but is judged all the same.
		result = anywhere
	default:
		for _, from := range w.dirs {
			if from == "" || len(from) > maxPath || !w.spendSpare(len(from)+len(to)) {
				result = result.union(anywhere)
			} else {
				result = result.union(places{path.Join(from, to)})
			}
		}
	}
	if w.physical && climbs(dir.Text) {
		result = result.union(anywhere)
	}
	w.visited = w.visited.union(result)
	return result
}

func climbs(p string) bool {
	return strings.Contains(p, "..") && slices.Contains(strings.Split(p, "/"), "..")
}

// cd also stands for pushd and popd, whose stack is not followed.
func (w *walker) cd(c *Command) outcome {
	name, args := c.Name, c.Args
	c.Exempt = true
	w.moves++
	for name == "cd" && len(args) > 0 && slices.Contains([]string{"-L", "-P", "--"}, args[0].Text) && !args[0].Computed {
		w.physical = w.physical || args[0].Text == "-P"
		args = args[1:]
	}
	if entersWorkTree(c.Source) && !w.leavesWorkspace(nil) {
		w.visited = w.visited.union(anywhere)
		return outcome{ok: places{workTree}, failed: w.dirs}
	}
	dir := computed
	if name != "popd" && len(args) == 1 && !strings.HasPrefix(args[0].Text, "-") && !strings.HasPrefix(args[0].Text, "+") {
		dir = args[0]
	}
	result := outcome{ok: w.enter(dir), failed: w.dirs}
	if !dir.Computed && len(c.Args) == 1 && (dir.Text == workspace.Root || dir.Text == scratch) {
		// These two always exist.
		result.failed = nil
	}
	return result
}
