package runcmd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/text"
)

// keptByGit is the set of the paths in a directory that git does not ignore, with their parents.
// The names are in NFC, as git on macOS prints them so whatever the disk has.
type keptByGit map[string]bool

func (k keptByGit) has(name string) bool { return k[norm.NFC.String(name)] }

// askGit lists what git tracks in a directory, or would add. A repository inside it is one entry.
func askGit(dir string) (keptByGit, error) {
	list := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}
	inRepository, err := inWorkTree(dir)
	if err != nil {
		return nil, err
	}
	if !inRepository {
		// Git reads the .gitignore files of any directory that it is given as the work tree of an empty repository.
		empty, err := os.MkdirTemp("", "gatehouse-git")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(empty) }()
		if _, err := runGit(empty, "--git-dir=.", "init", "--bare", "--template="); err != nil {
			return nil, err
		}
		list = append([]string{"--git-dir=" + empty, "--work-tree=."}, list...)
	}
	names, err := runGit(dir, list...)
	kept := keptByGit{}
	for name := range strings.SplitSeq(norm.NFC.String(names), "\x00") {
		for at := range workspace.Lineage(strings.TrimSuffix(name, "/")) {
			kept[at] = true
		}
	}
	return kept, err
}

// inWorkTree reports whether a directory is in a repository that does not ignore it.
func inWorkTree(dir string) (bool, error) {
	answer, err := runGit(dir, "rev-parse", "--is-inside-work-tree", "--show-cdup", "--show-prefix")
	if err != nil && !strings.Contains(err.Error(), "not a git repository") {
		return false, err
	}
	rest, inside := strings.CutPrefix(answer, "true\n")
	top, prefix, _ := strings.Cut(strings.TrimSuffix(rest, "\n"), "\n")
	if !inside || prefix == "" {
		return inside, nil
	}
	_, err = runGit(dir, "-C", top, "check-ignore", "--quiet", "./"+strings.TrimSuffix(prefix, "/"))
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == 1 {
		return true, nil
	}
	return false, err
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// belowGit reports whether a directory, or one above it, has a .git.
func belowGit(dir string) bool {
	dir, _ = filepath.Abs(dir) // If that fails, "." is looked at.
	for ; !isRepository(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}

func runGit(dir string, args ...string) (string, error) {
	// The setting would have git start a program that the directory's own configuration names.
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "core.fsmonitor="}, args...)...)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	var complaint strings.Builder
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("asking git what it ignores: %w; mend that, or name each file. %s", err, text.Line(complaint.String(), 400))
	}
	return string(output), nil
}
