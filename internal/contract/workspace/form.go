package workspace

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// HasOtherForms reports whether a name has another Unicode form, as "ü" has "u" with a combining mark.
// The forms look the same, and a name on disk may have any, so a policy must hold for all.
func HasOtherForms(name string) bool { return norm.NFC.String(name) != norm.NFD.String(name) }

// Forms returns a name as it is, composed and decomposed, each once.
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

// SearchPattern returns the glob with which to find a place of a rule on disk, or "" if the place is
// a path that has only one spelling.
func SearchPattern(place string) string {
	switch {
	case IsGlob(place):
		return place
	case HasOtherForms(place):
		return QuoteGlob(place)
	}
	return ""
}
