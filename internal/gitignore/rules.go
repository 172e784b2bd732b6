// Package gitignore decides which paths git ignores.
//
// Rules matches the patterns of gitignore(5) itself. It is for the toolbox, whose image may have no git and whose
// workspace is not trusted. AskGit is for a user's own directory, where the index and the user's configuration count too.
package gitignore

import (
	"path"
	"slices"
	"strings"
)

// MaxBytes limits the total size of the ignore files that apply in one directory, and so the cost of matching a path.
const MaxBytes = 128 << 10

// Rules are the patterns that apply in a directory. A nil *Rules ignores nothing.
type Rules struct {
	outer *Rules
	// depth counts the components of the directory to which the patterns are relative.
	depth    int
	patterns []pattern
	// used is the size in bytes of this ignore file and the outer ones.
	used int
}

// Remaining returns the size of the largest ignore file that may still be passed to With.
func (r *Rules) Remaining() int {
	if r == nil {
		return MaxBytes
	}
	return MaxBytes - r.used
}

// With returns r extended by the content of the ignore file in dir. The new patterns take precedence.
func (r *Rules) With(dir, content string) *Rules {
	inner := &Rules{outer: r, used: MaxBytes - r.Remaining() + len(content)}
	if dir != "." {
		inner.depth = strings.Count(dir, "/") + 1
	}
	for line := range strings.SplitSeq(strings.TrimPrefix(content, "\uFEFF"), "\n") {
		if p, ok := parse(strings.TrimSuffix(line, "\r")); ok {
			inner.patterns = append(inner.patterns, p)
		}
	}
	return inner
}

// Ignores reports whether the patterns ignore name, a clean path below their directories. It does not check
// the parents of name: the caller walks the tree, and must not enter an ignored directory.
func (r *Rules) Ignores(name string, isDir bool) bool {
	if r == nil {
		return false
	}
	base, components := path.Base(name), strings.Split(name, "/")
	for ; r != nil; r = r.outer {
		for _, p := range slices.Backward(r.patterns) {
			if (isDir || !p.dirOnly) && p.matches(base, components[r.depth:]) {
				return !p.negated
			}
		}
	}
	return false
}

// pattern is one line of an ignore file. A pattern that is not anchored has one segment, which matches a name at any depth.
type pattern struct {
	segments                   []segment
	negated, dirOnly, anchored bool
}

// parse returns false for a line that can match nothing.
func parse(line string) (p pattern, ok bool) {
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line, p.negated = strings.CutPrefix(trimSpaces(line), "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	p.segments, ok = compile(strings.TrimPrefix(line, "/"))
	if !ok || line == "" {
		return p, false
	}
	// A final ** matches the content of a directory, but not the directory itself.
	if last := p.segments[len(p.segments)-1]; p.anchored && last.isDoubleStar() {
		p.segments = append(p.segments, last[:1])
	}
	return p, true
}

// trimSpaces removes the spaces at the end that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func (p pattern) matches(base string, components []string) bool {
	if !p.anchored {
		return p.segments[0].matches(base)
	}
	return wildcard(p.segments, len(components), segment.isDoubleStar, func(s segment, at int) bool { return s.matches(components[at]) })
}
