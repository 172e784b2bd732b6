package gitignore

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

// Kept is the set of the paths in a directory that git does not ignore, and of their parents.
// The keys are in NFC, because git on macOS prints that form whichever form is on disk.
type Kept map[string]bool

// Has reports whether git keeps name, a slash-separated path relative to the directory.
func (k Kept) Has(name string) bool { return k[norm.NFC.String(name)] }

// AskGit lists the files in dir that git tracks or would add. A nested repository is a single entry.
// If git is not installed, the error wraps exec.ErrNotFound.
func AskGit(dir string) (Kept, error) {
	args := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}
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
		args = append([]string{"--git-dir=" + empty, "--work-tree=."}, args...)
	}
	names, err := runGit(dir, args...)
	if err != nil {
		return nil, err
	}
	kept := Kept{}
	for name := range strings.SplitSeq(norm.NFC.String(names), "\x00") {
		for step := range workspace.PathAndParents(strings.TrimSuffix(name, "/")) {
			kept[step] = true
		}
	}
	return kept, nil
}

// inWorkTree reports whether dir is in a repository that does not ignore dir.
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

// IsRepository reports whether dir has a .git.
func IsRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// InRepository reports whether dir or one of its parents has a .git. It does not run git.
func InRepository(dir string) bool {
	dir, _ = filepath.Abs(dir) // On failure dir is empty, and only the current directory is checked.
	for ; !IsRepository(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}

func runGit(dir string, args ...string) (string, error) {
	// Through core.fsmonitor, the directory's own configuration could make git start a program.
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "core.fsmonitor="}, args...)...)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("asking git what it ignores: %w; mend that, or name each file. %s", err, text.Line(stderr.String(), 400))
	}
	return string(output), nil
}
