package workspace

import (
	"regexp"
	"slices"
	"strings"
)

var innermostBraces = regexp.MustCompile(`^(.*[^\\]|)\{([^{}]*)\}(.*)$`)

// Glob matches the paths that its pattern matches and none of its exceptions does.
type Glob struct {
	Pattern string   `json:"pattern"`
	Except  []string `json:"except,omitempty"`
}

// Globs matches what any of its globs matches. Each exception belongs to one Glob, so when two lists are joined, the
// exceptions of one do not weaken the other.
type Globs []Glob

// NewGlobs reads valid patterns in order. As in .gitignore, a pattern that starts with "!" is an exception to the patterns
// before it.
func NewGlobs(patterns ...string) (globs Globs) {
	for _, pattern := range patterns {
		exception, isException := strings.CutPrefix(pattern, "!")
		if !isException {
			globs = append(globs, Glob{Pattern: pattern})
			continue
		}
		for i := range globs {
			globs[i].Except = append(globs[i].Except, exception)
		}
	}
	return globs
}

// Cover reports whether a clean path, or a directory above it other than ".", matches one of the globs.
func (globs Globs) Cover(name string) bool {
	for at := range PathAndParents(name) {
		if globs.Match(at) {
			return true
		}
	}
	return false
}

// Match is Cover for the path alone, without the directories above it.
func (globs Globs) Match(name string) bool {
	matches := func(pattern string) bool { return Match(pattern, name) }
	return name != "." && slices.ContainsFunc(globs, func(glob Glob) bool { return matches(glob.Pattern) && !slices.ContainsFunc(glob.Except, matches) })
}

// IsGlob reports whether an entry of a rule is a glob. An entry without "*" is a literal path, even with "?" or brackets.
func IsGlob(place string) bool { return strings.Contains(place, "*") }

// Covers reports whether a clean path is at or below place, which is a clean path or a valid glob. The Unicode forms of the
// two do not matter.
func Covers(place, name string) bool {
	if IsGlob(place) {
		return Globs{{Pattern: place}}.Cover(name)
	}
	return withinAnyForm(name, place)
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// QuoteGlob returns the pattern that matches only the given name.
func QuoteGlob(name string) string { return globEscaper.Replace(name) }

// ExpandBraces returns a pattern once for each choice in its braces.
func ExpandBraces(pattern string) (patterns []string) {
	parts := innermostBraces.FindStringSubmatch(pattern)
	if parts == nil {
		return []string{pattern}
	}
	for choice := range strings.SplitSeq(parts[2], ",") {
		patterns = append(patterns, ExpandBraces(parts[1]+choice+parts[3])...)
	}
	return patterns
}
