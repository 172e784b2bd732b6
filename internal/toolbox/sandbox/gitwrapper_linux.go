package sandbox

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

//go:embed gitwrapper.sh
var gitWrapperScript string

// gitWrapperDir is where a process under bubblewrap finds the wrapper.
const gitWrapperDir = "/gatehouse/bin"

// gitWrapper returns the script that stands in for git, for a workspace that the process sees at top.
// It returns "" if nothing is in git's way, or there is no git.
//
// No setting would do: git clean -x reads none, and a repository can appear anywhere while the process runs.
func gitWrapper(tree *region, top string, cmd Command) string {
	var hidden, protected strings.Builder
	var list func(r *region, outer workspace.Access)
	list = func(r *region, outer workspace.Access) {
		switch {
		case workspace.InGitDir(r.path) || strings.Contains(r.path, "\n"):
			return
		case r.own == workspace.Hidden:
			fmt.Fprintln(&hidden, path.Join(top, r.path))
			return
		case r.own == workspace.ReadOnly && outer == workspace.Writable && !r.grants():
			fmt.Fprintln(&protected, path.Join(top, r.path))
		}
		for _, child := range r.sortedChildren() {
			list(child, r.access(outer))
		}
	}
	list(tree, "")
	if !cmd.WrapGit || hidden.Len()+protected.Len() == 0 {
		return ""
	}
	git := findProgram("git", cmd.searchPath())
	if git == "" || findProgram("sh", "/bin") == "" {
		return ""
	}
	values := fmt.Sprintf("real_git=%s hidden_paths=%s protected_paths=%s", shellQuote(git), shellQuote(hidden.String()), shellQuote(protected.String()))
	return strings.Replace(gitWrapperScript, "real_git='' hidden_paths='' protected_paths=''", values, 1)
}

func (c Command) searchPath() string { return cmp.Or(c.Env["PATH"], ImagePath()) }

// withFirstInPath returns the command with a directory before the others in its PATH.
func (c Command) withFirstInPath(dir string) Command {
	env := map[string]string{}
	maps.Copy(env, c.Env)
	env["PATH"] = dir + ":" + c.searchPath()
	c.Env = env
	return c
}

func writeProgram(dir, name, content string) error {
	// A process that forked while the file is open for writing would keep it from being executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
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
