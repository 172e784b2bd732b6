package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// fileLoops follows the variables of loops over patterns, which hold file names as the patterns do.
type fileLoops struct {
	// off says that no variable counts as a file name.
	off bool
	// trusted are the variables that were taken for file names, and changed are all that anything
	// but such a loop sets or unsets.
	trusted, changed set
}

// isFilePattern reports whether a word is a pattern that spells neither an option nor a remote path.
func isFilePattern(arg program.Arg) bool {
	return arg.Glob && !strings.HasPrefix(arg.Text, "-") && !strings.Contains(arg.Text, ":")
}

// isFileVariable reports whether a word is just "$name", within a loop of name over patterns.
func (w *walker) isFileVariable(word *syntax.Word) bool {
	if len(w.fileVariables) == 0 {
		return false
	}
	source := w.sourceOf(word)
	for _, name := range w.fileVariables {
		if len(source) <= len(name)+len(`"${}"`) && (source == `"$`+name+`"` || source == `"${`+name+`}"`) {
			w.loops.trusted.add(name)
			return true
		}
	}
	return false
}

// trustedWrongly reports whether a variable that was taken for a file name may hold something else.
func (w *walker) trustedWrongly() bool {
	for name := range w.loops.trusted {
		if w.loops.changed[name] || w.variables.unnamed {
			return true
		}
	}
	return false
}
