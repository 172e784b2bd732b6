package workspace

import (
	"path"

	"github.com/bmatcuk/doublestar/v4"
)

// MatchesAny reports whether a clean path, or a directory above it, matches one of the valid globs.
func MatchesAny(globs []string, name string) bool {
	for ; len(globs) > 0 && name != "." && name != "/"; name = path.Dir(name) {
		for _, glob := range globs {
			if doublestar.MatchUnvalidated(glob, name) {
				return true
			}
		}
	}
	return false
}
