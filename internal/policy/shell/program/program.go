// Package program knows what everyday programs do with their arguments: whether a use only reads,
// which effects it has, and which subcommand and flags it holds. It never looks at a file system.
package program

import "strings"

// Arg is one word of a command, after the program's name.
type Arg struct {
	// Text is the literal value, or the literal prefix of a computed word.
	Text string
	// Computed says that the word is not fully known: an expansion, a glob, or what xargs or find supplies.
	Computed bool
	// Splits says that it may become no word or several.
	Splits bool
	// Glob says that it is computed only in that it is a pattern, or a file name that find supplies.
	Glob bool
	// NoOption says that no word that comes of a computed one begins with a dash.
	NoOption bool
	// Digits says that a computed word is Text and a number, as -j$(nproc) is.
	Digits bool

	// inScratch says that as a relative path it starts in /tmp or below.
	inScratch bool
}

// Use is what a program does with some arguments.
type Use struct {
	// ReadOnly says that it certainly only reads.
	ReadOnly bool
	// Certain and Possible are its effects. Possible includes Certain.
	Certain, Possible Effects
}

// Match is an answer that computed words may leave open.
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

// and is the use that does both u and other.
func (u Use) and(other Use) Use {
	return Use{u.ReadOnly && other.ReadOnly, u.Certain | other.Certain, u.Possible | other.Possible}
}

// when is u as far as m holds.
func (u Use) when(m Match) Use {
	switch m {
	case No:
		return reads
	case Maybe:
		u.Certain = 0
	}
	return u
}

// not turns Yes and No round.
func (m Match) not() Match { return Yes - m }

func yesIf(b bool) Match {
	if b {
		return Yes
	}
	return No
}

func (a Arg) is(text string) bool { return !a.Computed && a.Text == text }

// unbounded says that any words at all may come of a.
func (a Arg) unbounded() bool { return a.Splits && !a.Glob }

// startsWith says whether a, or a word that comes of it, starts with prefix.
func (a Arg) startsWith(prefix string) Match {
	switch {
	case strings.HasPrefix(a.Text, prefix):
		return Yes
	case a.unbounded(), a.Computed && strings.HasPrefix(prefix, a.Text):
		return Maybe
	}
	return No
}

// listed says whether word is in a list that spaces separate.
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
