package workspace

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// HasOtherForms reports whether a name has more than one Unicode normal form, as "ü" is also "u" with a combining mark. The
// forms look the same, and a name on disk may have either, so a policy must apply to both.
func HasOtherForms(name string) bool { return norm.NFC.String(name) != norm.NFD.String(name) }

// Forms returns a name as given, in NFC and in NFD, without duplicates.
func Forms(name string) []string {
	return slices.Compact(slices.Sorted(slices.Values([]string{name, norm.NFC.String(name), norm.NFD.String(name)})))
}

// Match reports whether a valid pattern matches a name, whichever Unicode form each has.
func Match(pattern, name string) bool {
	if doublestar.MatchUnvalidated(pattern, name) {
		return true
	}
	composedPattern, composedName := norm.NFC.String(pattern), norm.NFC.String(name)
	return (composedPattern != pattern || composedName != name) && doublestar.MatchUnvalidated(composedPattern, composedName)
}

// withinAnyForm is Within, whichever Unicode form the two paths have.
func withinAnyForm(name, dir string) bool {
	return Within(name, dir) || HasOtherForms(dir) && Within(norm.NFC.String(name), norm.NFC.String(dir))
}

// SearchPattern returns the glob that finds a rule's path or glob on disk. It returns "" for a path that has only one
// Unicode form, which needs no search.
func SearchPattern(place string) string {
	switch {
	case IsGlob(place):
		return place
	case HasOtherForms(place):
		return QuoteGlob(place)
	}
	return ""
}
