package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// shape is what is known about the form of a command substitution's output, or of a variable's value.
type shape int

const (
	unknownShape shape = iota
	// digits is one number.
	digits
	// oneWord is exactly one word, which does not begin with a dash.
	oneWord
	// plainWords is any number of words that do not begin with a dash, such as commit hashes. A failed command
	// prints none.
	plainWords
	// refName is at most one word. Git lets the name of a ref begin with a dash.
	refName
	// directoryName is an absolute path or nothing. It may hold spaces.
	directoryName
)

// These limit the work on one word, because its substitutions are analysed a second time here.
const (
	maxOutputDepth = 2
	maxOutputArgs  = 16
)

var (
	// plainText matches text that is not split, is not a glob, and is neither an option nor a remote path.
	plainText = regexp.MustCompile(`^[\w./][\w./@^~-]*$`)
	// revision is plainText with git's suffixes. Git rev-parse prints back what it cannot resolve.
	revision = regexp.MustCompile(`^[\w@][\w./@^~{}-]*$`)

	numericDate = regexp.MustCompile(`^\+(%[YmdHMSsjN])+$`)
	plainDate   = regexp.MustCompile(`^\+%[FTYmdHMSsjN](%[FTYmdHMSsjN]|[\w.:-])*$`)
	lineCount   = regexp.MustCompile(`^(-n|-n?\d+|\d+)$`)

	// The options with which git prints only hashes. Others add text, and -h prints the options themselves.
	mergeBaseOption = regexp.MustCompile(`^(-a|--all|--octopus|--independent|--fork-point)$`)
	revParseOption  = regexp.MustCompile(`^(-q|--quiet|--verify|--short(=\d+)?)$`)
	hashFormat      = regexp.MustCompile(`^--(format|pretty)=(t?format:)?%[HhPpTt]$`)
	commitFilter    = regexp.MustCompile(`^(--|-n|-n?\d+|--(all|tags|branches|reverse|first-parent|merges|no-merges|count)|` +
		`--(max-count|skip|max-parents|min-parents|since|until|before|after|author|grep)=.*)$`)
)

// outputShape returns the shape of what a command substitution prints.
func (w *walker) outputShape(subst *syntax.CmdSubst) shape {
	if len(subst.Stmts) != 1 || subst.TempFile || subst.ReplyVar || w.shapes.depth == maxOutputDepth ||
		subst.Backquotes && strings.Contains(w.sourceOf(subst), `\`) {
		return unknownShape
	}
	w.shapes.depth++
	defer func() { w.shapes.depth-- }()

	stmt := subst.Stmts[0]
	pipe, piped := stmt.Cmd.(*syntax.BinaryCmd)
	if !piped {
		return printedBy(w.plainCall(stmt))
	}
	if pipe.Op == syntax.Pipe && len(stmt.Redirs) == 0 &&
		selectsLines(w.plainCall(pipe.Y)) && printedBy(w.plainCall(pipe.X)) == plainWords {
		return plainWords
	}
	return unknownShape
}

// plainCall returns the name and arguments of a simple command that has no assignment, and no redirect except
// 2>/dev/null. For any other statement the name is empty.
func (w *walker) plainCall(stmt *syntax.Stmt) (name string, args []program.Arg) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) == 0 || len(call.Args) > maxOutputArgs {
		return "", nil
	}
	for _, r := range stmt.Redirs {
		if r.Op != syntax.RdrOut || r.N == nil || r.N.Value != "2" || r.Word.Lit() != "/dev/null" {
			return "", nil
		}
	}
	for _, word := range call.Args[1:] {
		args = append(args, w.value(word))
	}
	return call.Args[0].Lit(), args
}

func selectsLines(name string, args []program.Arg) bool {
	// A number that does not follow -n is a file.
	return (name == "head" || name == "tail") && allMatch(args, lineCount) &&
		(len(args) == 1 && args[0].Text[0] == '-' || len(args) == 2 && args[0].Text == "-n")
}

func printedBy(name string, args []program.Arg) shape {
	switch {
	case name == "pwd" && (len(args) == 0 || literally(args, "-P")):
		return directoryName
	case name == "nproc" && (len(args) == 0 || literally(args, "--all")):
		return digits
	case name == "date":
		return printedByDate(args)
	case name == "git" && len(args) > 0 && !args[0].Computed:
		return printedByGit(args[0].Text, args[1:])
	}
	return unknownShape
}

func printedByDate(args []program.Arg) shape {
	if len(args) == 2 && literally(args[:1], "-u") {
		args = args[1:]
	}
	switch {
	case len(args) != 1:
	case allMatch(args, numericDate):
		return digits
	case allMatch(args, plainDate):
		return oneWord
	}
	return unknownShape
}

// printedByGit returns the shape of git's output. It leaves out git describe, because a cloned tag can be called
// --output=x.
func printedByGit(subcommand string, args []program.Arg) shape {
	hashes := false
	switch subcommand {
	case "branch":
		if literally(args, "--show-current") {
			return refName
		}
	case "rev-parse":
		if literally(args, "--show-toplevel") {
			return directoryName
		}
		if literally(args, "--abbrev-ref", "HEAD") {
			return refName
		}
		hashes = allMatch(args, revParseOption, revision)
	case "merge-base":
		hashes = allMatch(possibleOptions(args), mergeBaseOption)
	case "rev-list":
		hashes = allMatch(possibleOptions(args), commitFilter)
	case "log":
		// After "--" the format would be a path.
		format := slices.IndexFunc(args, func(arg program.Arg) bool { return hashFormat.MatchString(arg.Text) })
		hashes = format >= 0 && !slices.Contains(args[:format], program.Arg{Text: "--"}) &&
			(format == 0 || args[format-1].Text != "-n") && allMatch(possibleOptions(args), commitFilter, hashFormat)
	}
	if hashes {
		return plainWords
	}
	return unknownShape
}

// possibleOptions returns the arguments that may expand to an option.
func possibleOptions(args []program.Arg) []program.Arg {
	return slices.DeleteFunc(slices.Clone(args), func(arg program.Arg) bool {
		return arg.NoOption || !arg.Splits && arg.Text != "" && arg.Text[0] != '-'
	})
}

// allMatch reports whether each argument is literal and matches one of the patterns.
func allMatch(args []program.Arg, patterns ...*regexp.Regexp) bool {
	for _, arg := range args {
		if arg.Computed || !slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(arg.Text) }) {
			return false
		}
	}
	return true
}

func literally(args []program.Arg, words ...string) bool { return slices.Equal(args, literals(words)) }
