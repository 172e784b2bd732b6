package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// fileLoops tracks the variables of `for` loops over globs. Such a variable holds a file name, and is judged like
// the glob.
type fileLoops struct {
	// off disables the tracking.
	off bool
	// assumed are the variables that were assumed to hold file names. changed are the variables that anything other
	// than such a loop sets or unsets.
	assumed, changed set
}

// isFilePattern reports whether a word is a glob that starts neither an option nor a remote path.
func isFilePattern(arg program.Arg) bool {
	return arg.Glob && !strings.HasPrefix(arg.Text, "-") && !strings.Contains(arg.Text, ":")
}

// isFileVariable reports whether a word is exactly "$name", inside a loop of name over globs.
func (w *walker) isFileVariable(word *syntax.Word) bool {
	if len(w.fileVariables) == 0 {
		return false
	}
	source := w.sourceOf(word)
	for _, name := range w.fileVariables {
		if len(source) <= len(name)+len(`"${}"`) && (source == `"$`+name+`"` || source == `"${`+name+`}"`) {
			w.loops.assumed.add(name)
			return true
		}
	}
	return false
}

// fileVariablesInvalid reports whether a variable that was assumed to hold a file name may hold something else.
func (w *walker) fileVariablesInvalid() bool {
	for name := range w.loops.assumed {
		if w.loops.changed[name] || w.variables.unnamed {
			return true
		}
	}
	return false
}
