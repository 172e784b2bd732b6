package sandbox

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

// searchUnlessEmpty calls search, unless the cache knows that this kind of search finds nothing for steps in dir or
// below it. It reports whether the cache now knows that. Only steps with ** are cached: they reach the whole tree, and
// they list each directory, so the search sees every repository.
func searchUnlessEmpty(cache *searchcache.Cache, kind, dir string, steps []*step, search func() (empty bool)) (empty bool) {
	if !slices.ContainsFunc(steps, func(s *step) bool { return s.pattern == "**" }) {
		search()
		return false
	}
	query := []string{kind}
	for _, s := range steps {
		query = append(query, s.rest)
	}
	return cache.Search(dir, strings.Join(query, " "), search)
}

// mayMarkRepository reports whether an entry could make its directory a git repository. Such a directory is never
// skipped, because its history may hold a match.
func mayMarkRepository(name string) bool {
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "HEAD")
}
