// Package shell finds what a bash command would do, without running any of it: its simple commands,
// the files that it redirects into, and the parts of it that cannot be known.
package shell

// Script is what a command holds.
type Script struct {
	// Writes are the redirects that write a file, other than the free ones such as /dev/null.
	Writes []Write
	// Unknowns are the parts whose meaning shows only when they run.
	Unknowns []Unknown
}

// Write is a redirect into a file.
type Write struct {
	// Path is as the model would give it to write_file. It is empty if the target is computed, or lies
	// in an unknown directory or outside the workspace.
	Path string
	// Source is the text of the redirect.
	Source string
}

// Unknown is a part of a command that cannot be known.
type Unknown struct {
	// Source is its text, and Reason says what hides its meaning.
	Source, Reason string
}

// Analyze reads command as bash.
func Analyze(command string) *Script {
	return &Script{Unknowns: []Unknown{{Source: command, Reason: "it was not analyzed"}}}
}

// Program reads a literal argument vector, which no shell expands.
func Program(argv []string) *Script {
	return &Script{Unknowns: make([]Unknown, len(argv))}
}
