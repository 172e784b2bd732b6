package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"gatehouse.dev/gatehouse/internal/gitignore"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

const gitDir = ".git"

var errTooManyRules = fmt.Errorf("its rules, with those above it, are over %d KiB", gitignore.MaxBytes>>10)

// ignoreState is what git ignores in one directory.
type ignoreState struct {
	rules *gitignore.Rules
	// disabled is set inside an ignored directory that the call named. No .gitignore applies there.
	disabled bool
}

// ignoreStateAt returns the rules that the parents of a directory apply to it. It stops at a parent that
// cannot be opened, because the walk that follows reports that error.
func (w *Workspace) ignoreStateAt(ctx context.Context, name string) (in ignoreState) {
	if name == "." {
		return in
	}
	dir, err := nofollow.NewDir(w.root)
	at := "."
	for component := range strings.SplitSeq(name, "/") {
		if err != nil {
			return in
		}
		in, _ = in.enter(dir, at)
		at = path.Join(at, component)
		// Hostile patterns make each step of a very deep path slow. Once ctx has ended, the walk fails anyway.
		if ctx.Err() != nil || component == gitDir || in.rules.Ignores(at, true) {
			in = ignoreState{disabled: true}
		}
		parent := dir
		dir, err = parent.Sub(component)
		_ = parent.Close()
	}
	if err == nil {
		_ = dir.Close()
	}
	return in
}

// enter adds the rules of the directory at name. A nested repository starts with no rules. As in git, an ignore
// file that is a symlink or is unreadable has no effect. An ignore file that is too large gets a notice.
func (in ignoreState) enter(dir nofollow.Dir, name string) (inner ignoreState, notices []Line) {
	add := func(file string) {
		switch content, err := readRules(dir, file, in.rules.Remaining()); {
		case errors.Is(err, errTooManyRules):
			notices = append(notices, skipped(path.Join(name, file), err))
		case err == nil:
			in.rules = in.rules.With(name, content)
		}
	}
	if _, err := dir.Lstat(gitDir); err == nil {
		in = ignoreState{}
		add(gitDir + "/info/exclude")
	}
	if !in.disabled {
		add(".gitignore")
	}
	return in, notices
}

func readRules(dir nofollow.Dir, name string, room int) (string, error) {
	if first, rest, nested := strings.Cut(name, "/"); nested {
		sub, err := dir.Sub(first)
		if err != nil {
			return "", err
		}
		defer func() { _ = sub.Close() }()
		return readRules(sub, rest, room)
	}
	file, err := dir.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.NewSectionReader(file, 0, int64(room)+1))
	if len(content) > room {
		return "", errTooManyRules
	}
	return string(content), err
}
