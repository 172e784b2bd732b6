// Package program knows what everyday programs do with their arguments: whether a use only reads,
// which effects it has, and which subcommand and flags it holds. It never looks at a file system.
package program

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
