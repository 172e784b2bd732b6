package files

import (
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

// ignoring is what git ignores at a place.
type ignoring struct {
	rules *gitignore.Rules
	// lifted is set in an ignored directory that was asked for by name. No rules hold there.
	lifted bool
}

// ignoringAt returns what the directories above a directory have it ignore. One that cannot be
// opened ends the way down, as the walk that follows will report it.
func (w *Workspace) ignoringAt(name string) (in ignoring) {
	if name == "." {
		return in
	}
	dir, err := nofollow.NewDir(w.root)
	at := "."
	for component := range strings.SplitSeq(name, "/") {
		if err != nil {
			return in
		}
		in, _ = in.within(dir, at)
		if at = path.Join(at, component); component == gitDir || in.rules.Ignores(at, true) {
			in = ignoring{lifted: true}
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

// within adds the rules of the directory at name. A repository starts afresh. As in git, a file of
// rules that is a link or unreadable has none; for one that is too large there is a notice.
func (in ignoring) within(dir nofollow.Dir, name string) (inner ignoring, notices []Line) {
	add := func(file string) {
		switch content, err := readRules(dir, file, in.rules.Remaining()); {
		case errors.Is(err, errTooManyRules):
			notices = append(notices, skipped(path.Join(name, file), err))
		case err == nil:
			in.rules = in.rules.With(name, content)
		}
	}
	if _, err := dir.Lstat(gitDir); err == nil {
		in = ignoring{}
		add(gitDir + "/info/exclude")
	}
	if !in.lifted {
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
