package program

// Describe says what the program with this base name does with args.
func Describe(name string, args []Arg) Use { return Use{} }

// HasSubcommand says whether the first operands, past global options, are words.
func HasSubcommand(name string, args []Arg, words []string) Match { return Maybe }

// HasFlag says whether args hold flag.
func HasFlag(name string, args []Arg, flag string) Match { return Maybe }
