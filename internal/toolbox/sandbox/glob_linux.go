package sandbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

const maxAlternatives = 1024

// step is one component of a glob, linked to the components after it. A nil step means that the whole glob has matched.
//
// doublestar's own walk is not used: it skips directories that it cannot read, does not tell which symlinks it
// followed, and reads the tree once for each glob.
type step struct {
	pattern string
	next    *step
	// rest identifies the glob from this step on.
	rest string
}

// parseGlobs returns the first step of each alternative of each glob.
func parseGlobs(globs []string) ([]*step, error) {
	var firsts []*step
	for _, glob := range globs {
		if glob == "" || glob[0] == '/' || slices.Contains(strings.Split(glob, "/"), "..") || !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("%q is not a glob within the workspace; write one such as **/.env", glob)
		}
		pending := []string{glob}
		for count := 0; len(pending) > 0; pending = pending[1:] {
			if alternatives := splitBraces(pending[0]); alternatives != nil {
				pending = append(pending, alternatives...)
			} else {
				firsts = append(firsts, parseSteps(pending[0]))
				count++
			}
			if count+len(pending)-1 > maxAlternatives {
				return nil, fmt.Errorf("%q has more than %d alternatives; use fewer braces", glob, maxAlternatives)
			}
		}
	}
	return firsts, nil
}

func parseSteps(glob string) *step {
	var first *step
	rest := ""
	for _, pattern := range slices.Backward(strings.Split(glob, "/")) {
		if pattern != "" && pattern != "." {
			rest = strconv.Quote(pattern) + rest
			first = &step{pattern: pattern, next: first, rest: rest}
		}
	}
	return first
}

// splitBraces expands the first pair of braces in a valid glob, whose choices may contain slashes. It returns nil if
// the glob has no braces.
func splitBraces(glob string) []string {
	var choices []string
	open, start, depth, inClass := 0, 0, 0, false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				open, start = i, i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, glob[start:i]), i+1
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			choices = append(choices, glob[start:i])
			for n, choice := range choices {
				choices[n] = glob[:open] + choice + glob[i+1:]
			}
			return choices
		}
	}
	return nil
}

// isLiteral reports whether a step matches only one name.
func (s *step) isLiteral() bool {
	return !strings.ContainsAny(s.pattern, `*?[\`) && !workspace.HasOtherForms(s.pattern)
}

// reachable returns steps without duplicates, and adds the step after each **, because ** can match nothing.
func reachable(steps []*step) []*step {
	var all []*step
	for _, s := range steps {
		for ; !slices.Contains(all, s); s = s.next {
			all = append(all, s)
			if s == nil || s.pattern != "**" {
				break
			}
		}
	}
	return all
}

// advance returns the steps that are left once name has been matched against steps.
func advance(steps []*step, name string) []*step {
	var left []*step
	for _, s := range steps {
		switch {
		case s.pattern == "**":
			left = append(left, s)
		case workspace.Match(s.pattern, name):
			left = append(left, s.next)
		}
	}
	return reachable(left)
}
