package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

// anyName is a name that no file can have, so only a bare wildcard matches it.
const anyName = "\x00"

// match is a name in the workspace that one of a policy's rule globs matches.
type match struct {
	// path is name with symlinks resolved. link is the first symlink on the way, if there is one.
	name, path, link string
}

// ruleSearch searches the workspace for all matches of the globs of rules. Unlike hiddenSearch, it continues below a
// match, where another rule may apply.
type ruleSearch struct {
	root  *os.Root
	top   *os.File
	cache *searchcache.Cache
	// unlock, if set, is called for a directory whose mode denies the search.
	unlock func(dir string)

	matches []match
	// catchAll are the directories in which any name would match, and unreadable those that could not be searched.
	catchAll, unreadable []string
	// err is the first failure. The search goes on after a failure.
	err error

	seen map[visit]bool
	// forGit marks the steps of the globs that name .git. Other globs do not enter .git: **/*.lock does not mean git's
	// index.lock.
	forGit map[*step]bool
	links  []partialMatch
}

// partialMatch is a path that the search has reached, with the steps of the globs that are still to match.
type partialMatch struct {
	match
	steps []*step
}

// run searches the workspace. It sorts the matches by name, which puts parents first.
func (f *ruleSearch) run(ctx context.Context, globs []string) error {
	f.seen, f.forGit = map[visit]bool{}, map[*step]bool{}
	var steps []*step
	for _, glob := range globs {
		firsts, err := parseGlobs([]string{glob})
		if err != nil {
			return err
		}
		steps = append(steps, firsts...)
		for _, s := range firsts {
			for ; s != nil; s = s.next {
				f.forGit[s] = strings.Contains("/"+glob, "/.git/")
			}
		}
	}
	f.search(ctx, partialMatch{match{name: ".", path: "."}, reachable(steps)})
	// Symlinks are followed last, so that a file is found under its real name if that name matches too.
	for ; len(f.links) > 0; f.links = f.links[1:] {
		link := f.links[0]
		link.link, link.path = cmp.Or(link.link, link.path), nofollow.Resolve(f.root, link.path)
		f.enter(ctx, link, !workspace.Within(link.path, ".."))
	}
	slices.SortFunc(f.matches, func(a, b match) int { return strings.Compare(a.name, b.name) })
	return cmp.Or(ctx.Err(), f.err)
}

func (f *ruleSearch) enter(ctx context.Context, at partialMatch, mayBeDir bool) (empty bool) {
	if slices.Contains(at.steps, nil) {
		f.matches = append(f.matches, at.match)
	}
	return mayBeDir && f.search(ctx, at)
}

// search searches a directory. empty means that a later search can skip it, until something changes there.
func (f *ruleSearch) search(ctx context.Context, at partialMatch) (empty bool) {
	// This tests the name and not the resolved path, so that a symlink into a .git directory cannot conceal a match.
	inGit := workspace.InGitDir(at.name)
	steps := slices.DeleteFunc(slices.Clone(at.steps), func(s *step) bool { return s == nil || f.seen[visit{at.path, s}] || inGit && !f.forGit[s] })
	if len(steps) == 0 || ctx.Err() != nil {
		return false
	}
	for _, s := range steps {
		f.seen[visit{at.path, s}] = true
	}
	empty = searchUnlessEmpty(f.cache, "rules", at.path, steps, func() bool { return f.searchEntries(ctx, at, steps) })
	return empty && len(steps) == len(at.steps)
}

func (f *ruleSearch) searchEntries(ctx context.Context, at partialMatch, steps []*step) (empty bool) {
	entries, err := candidates(f.root, f.top, at.path, steps)
	matchesAnyName := slices.Contains(advance(steps, anyName), nil)
	empty = err == nil && !matchesAnyName
	if errors.Is(err, unix.EACCES) && f.unlock != nil {
		f.unlock(at.path)
		entries, err = candidates(f.root, f.top, at.path, steps)
	}
	switch {
	case errors.Is(err, unix.EACCES):
		f.unreadable = append(f.unreadable, at.path)
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP):
	case err != nil:
		f.err = cmp.Or(f.err, fmt.Errorf("searching %.200q: %w; remove that directory, or narrow the globs", at.path, err))
	case at.link == "" && matchesAnyName:
		f.catchAll = append(f.catchAll, at.path)
	}
	for _, entry := range entries {
		empty = empty && !mayMarkRepository(entry.Name())
		left := advance(steps, entry.Name())
		if len(left) == 0 || entry.Type().IsRegular() && !slices.Contains(left, nil) {
			continue
		}
		next := partialMatch{match{path.Join(at.name, entry.Name()), path.Join(at.path, entry.Name()), at.link}, left}
		if entry.Type() == fs.ModeSymlink {
			f.links, empty = append(f.links, next), false
		} else if !f.enter(ctx, next, entry.IsDir()) {
			empty = false
		}
	}
	return empty
}
