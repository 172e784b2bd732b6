// Package program knows what common programs do with their arguments: whether a command only reads, which effects it
// has, and which subcommand and flags it has. It never looks at a file system.
//
// The knowledge is in the table_*.go files, and Describe is the main entry point. Computed arguments can leave a
// question open, so many answers are a Match: No, Maybe or Yes.
package program

import "strings"

// Arg is one word of a command, after the program's name.
type Arg struct {
	// Text is the literal value, or the literal prefix of a computed word.
	Text string
	// Computed is set if the word is not fully known: it has an expansion or a glob, or xargs or find supplies it.
	Computed bool
	// Splits is set if the word may expand to no word, or to several.
	Splits bool
	// Glob is set if the word is computed only because it is a glob, or a file name that find supplies.
	Glob bool
	// NoOption is set if no word that the computed word expands to begins with a dash.
	NoOption bool
	// Digits is set if the computed word is Text followed by a number, as in -j$(nproc).
	Digits bool

	// inTmp is set if the command runs in /tmp or below, so that a relative path starts there.
	inTmp bool
}

// Use is what a program does with some arguments.
type Use struct {
	// ReadOnly is set if the program certainly only reads.
	ReadOnly bool
	// Certain and Possible are the program's effects. Possible includes Certain.
	Certain, Possible Effects
}

// Match is the answer to a question that computed words can make uncertain.
type Match int

// The answers, in rising certainty.
const (
	No Match = iota
	Maybe
	Yes
)

var (
	reads  = Use{ReadOnly: true}
	writes = Use{} // changes something, in a way that no effect names
)

func does(e Effects) Use { return Use{Certain: e, Possible: e} }
func may(e Effects) Use  { return Use{Possible: e} }

// and returns the use that does both u and other.
func (u Use) and(other Use) Use {
	return Use{u.ReadOnly && other.ReadOnly, u.Certain | other.Certain, u.Possible | other.Possible}
}

// when returns u if m is Yes, u with its effects only possible if m is Maybe, and reads if m is No.
func (u Use) when(m Match) Use {
	switch m {
	case No:
		return reads
	case Maybe:
		u.Certain = 0
	}
	return u
}

// not swaps Yes and No.
func (m Match) not() Match { return Yes - m }

func yesIf(b bool) Match {
	if b {
		return Yes
	}
	return No
}

func (a Arg) is(text string) bool { return !a.Computed && a.Text == text }

// unbounded reports whether a may expand to any words at all.
func (a Arg) unbounded() bool { return a.Splits && !a.Glob }

// startsWith says whether a, or a word that it expands to, starts with prefix.
func (a Arg) startsWith(prefix string) Match {
	switch {
	case strings.HasPrefix(a.Text, prefix):
		return Yes
	case a.unbounded(), a.Computed && strings.HasPrefix(prefix, a.Text):
		return Maybe
	}
	return No
}

// listed reports whether word is in a space-separated list.
func listed(list, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return !strings.Contains(word, " ")
		}
		from = end
	}
	return false
}
