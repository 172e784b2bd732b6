package program

// Known reports whether the tables describe a program.
func Known(name string) bool { return lookup(name) != unknownProgram }
