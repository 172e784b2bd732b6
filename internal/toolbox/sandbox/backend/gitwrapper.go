package backend

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

//go:embed gitwrapper.sh
var gitWrapperScript string

// GitWrapper returns a script to run in place of git, which makes git ignore the hidden and protected paths. top is the
// path at which the process sees the workspace. The result is "" if there are no such paths, or no git.
//
// Git settings cannot do this: git clean -x ignores them, and a repository can appear anywhere while the process runs.
func (p Process) GitWrapper(tree *region.Node, top string) string {
	var hidden, protected strings.Builder
	var list func(r *region.Node, outer workspace.Access)
	list = func(r *region.Node, outer workspace.Access) {
		switch {
		case workspace.InGitDir(r.Path) || strings.Contains(r.Path, "\n"):
			return
		case r.Own == workspace.Hidden:
			fmt.Fprintln(&hidden, path.Join(top, r.Path))
			return
		case r.Own == workspace.ReadOnly && outer == workspace.Writable && !r.HasWritable():
			fmt.Fprintln(&protected, path.Join(top, r.Path))
		}
		for _, child := range r.SortedChildren() {
			list(child, r.Access(outer))
		}
	}
	list(tree, "")
	if !p.WrapGit || hidden.Len()+protected.Len() == 0 {
		return ""
	}
	git := findProgram("git", p.searchPath())
	if git == "" || findProgram("sh", "/bin") == "" {
		return ""
	}
	values := fmt.Sprintf("real_git=%s hidden_paths=%s protected_paths=%s", shellQuote(git), shellQuote(hidden.String()), shellQuote(protected.String()))
	return strings.Replace(gitWrapperScript, "real_git='' hidden_paths='' protected_paths=''", values, 1)
}

func (p Process) searchPath() string { return cmp.Or(p.Env["PATH"], image.Path()) }

// WithFirstInPath returns a copy of the process with dir at the front of its PATH.
func (p Process) WithFirstInPath(dir string) Process {
	env := map[string]string{}
	maps.Copy(env, p.Env)
	env["PATH"] = dir + ":" + p.searchPath()
	p.Env = env
	return p
}

func findProgram(name, searchPath string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if program, err := exec.LookPath(dir + "/" + name); err == nil && path.IsAbs(dir) {
			return program
		}
	}
	return ""
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
