package shell

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// dirSet is the set of directories that the shell may be in. An entry is a clean absolute path, "" for an unknown
// directory, or a path that starts with workTree. The set is empty in unreachable code. A dirSet is never modified,
// so it can be shared.
type dirSet []string

const (
	// maxDirs is the largest number of directories that a dirSet tracks. Further directories count as unknown.
	maxDirs = 16
	// maxPath is the length of the longest directory path that is tracked.
	maxPath = 512
	tmpDir  = "/tmp"
	// workTree stands for the top of the current git repository. Such a directory counts as unknown, except when git
	// runs there.
	workTree = "worktree"
)

var (
	startDir   = dirSet{workspace.Root}
	unknownDir = dirSet{""}
)

func (p dirSet) union(other dirSet) dirSet {
	if len(p) == 0 {
		return other
	}
	for _, dir := range other {
		if slices.Contains(p, dir) {
			continue
		}
		if len(p) >= maxDirs {
			dir = ""
		}
		if !slices.Contains(p, dir) {
			p = append(slices.Clip(p), dir)
		}
	}
	return p
}

// inTmp reports whether every directory is /tmp or below it.
func (p dirSet) inTmp() bool {
	return len(p) > 0 && !slices.ContainsFunc(p, func(dir string) bool { return dir != tmpDir && !strings.HasPrefix(dir, tmpDir+"/") })
}

func (p dirSet) bytes() (n int) {
	for _, dir := range p {
		n += len(dir)
	}
	return n
}

// outcome holds the directories that the shell may be in after a command has succeeded, and after it has failed.
type outcome struct{ ok, failed dirSet }

func (o outcome) either() dirSet { return o.ok.union(o.failed) }

func (o outcome) or(other outcome) outcome {
	return outcome{o.ok.union(other.ok), o.failed.union(other.failed)}
}

func (w *walker) sameDirs() outcome { return outcome{w.dirs, w.dirs} }

// enter returns the directories that the shell may be in after changing to dir.
func (w *walker) enter(dir program.Arg) dirSet {
	var result dirSet
	switch to := dir.Text; {
	case dir.Computed || to == "-" || strings.HasPrefix(to, "~") || len(to) > maxPath:
		result = unknownDir
	case path.IsAbs(to):
		result = dirSet{path.Clean(to)}
	case len(w.dirs) == 0:
		// The code seems unreachable, but is still judged.
		result = unknownDir
	default:
		for _, from := range w.dirs {
			result = result.union(w.joinDir(from, to))
		}
	}
	if w.physical && hasDotDot(dir.Text) {
		result = result.union(unknownDir)
	}
	w.visited = w.visited.union(result)
	return result
}

// joinDir returns the directory that a relative path leads to. It is unknown once the budget runs low.
func (w *walker) joinDir(from, to string) dirSet {
	if from == "" || len(from) > maxPath {
		return unknownDir
	}
	if !w.spendSpare(len(from) + len(to)) {
		return unknownDir
	}
	return dirSet{path.Join(from, to)}
}

func hasDotDot(p string) bool {
	return strings.Contains(p, "..") && slices.Contains(strings.Split(p, "/"), "..")
}

// cd handles cd, pushd and popd. The directory stack is not tracked.
func (w *walker) cd(c *Command) outcome {
	name, args := c.Name, c.Args
	c.Exempt = true
	w.moves++
	for name == "cd" && len(args) > 0 && slices.Contains([]string{"-L", "-P", "--"}, args[0].Text) && !args[0].Computed {
		w.physical = w.physical || args[0].Text == "-P"
		args = args[1:]
	}
	if entersWorkTree(c.Source) && !w.leavesWorkspace(nil) {
		w.visited = w.visited.union(unknownDir)
		return outcome{ok: dirSet{workTree}, failed: w.dirs}
	}
	dir := computed
	if name != "popd" && len(args) == 1 && !strings.HasPrefix(args[0].Text, "-") && !strings.HasPrefix(args[0].Text, "+") {
		dir = args[0]
	}
	result := outcome{ok: w.enter(dir), failed: w.dirs}
	if !dir.Computed && len(c.Args) == 1 && (dir.Text == workspace.Root || dir.Text == tmpDir) {
		// These two always exist.
		result.failed = nil
	}
	return result
}
