// Package shell analyses a bash command without running it. Analyze returns the simple commands that may run, the
// files that redirects write, and the parts that cannot be known before the command runs.
//
// A walker (walker.go) visits the syntax tree in execution order, and tracks the possible directories and the
// variables that matter. statement.go handles control flow, word.go and expansion.go handle words, and invoke.go
// handles a simple command, with the help of builtins.go, wrappers.go, runners.go and shells.go. When the walk ends,
// walker.finish applies the facts that depend on the whole script. Package program knows what each program does.
//
// A word is "computed" if its value depends on an expansion. A command is "in doubt" if its name may resolve to
// another program than it suggests, for example after PATH has been set.
package shell

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// The part of a command beyond a limit is reported as unknown, and the part before it is still analysed. Within the
// limits, the cost is proportional to the size.
const (
	// MaxBytes is the size of the longest command, here-documents included.
	MaxBytes = 2 << 20
	// MaxDepth is how deep groups, substitutions, expressions and wrappers may lie within each other.
	MaxDepth = 100
	// MaxTokens is how many words and punctuation marks a command may have, outside plain here-documents. Text that
	// is analysed again, behind a wrapper or as a nested script, may add the same number.
	MaxTokens = 100_000
	// MaxWrites is how many different paths the redirects of a command may write.
	MaxWrites = 1000
)

var (
	tooLong = fmt.Sprintf("it is longer than %d bytes; split it up", MaxBytes)
	tooDeep = fmt.Sprintf("it is nested more than %d levels deep; flatten it", MaxDepth)

	tooManyTokens = fmt.Sprintf("it has more than %d words and punctuation marks; split it up", MaxTokens)
	tooManyWrites = fmt.Sprintf("its redirects may write more than %d files; split it up", MaxWrites)
)

const tooManyScripts = "it holds too many scripts within scripts; flatten it"

// Script is the result of analysing a command.
type Script struct {
	// Commands are the simple commands that may run. A wrapper comes before what it wraps.
	Commands []Command
	// Writes are the redirects that write a file, once for each path. Writes to /tmp, /dev/null and the like are
	// left out.
	Writes []Write
	// Unknowns are the parts whose meaning is known only when they run.
	Unknowns []Unknown
	// WrittenWithGit are the paths that the script may write while it runs git. The git commands are certain only if none
	// of these paths resolves to git's configuration or hooks.
	WrittenWithGit []workspace.Written
}

// Command is a simple command, or a redirect that has an effect of its own.
type Command struct {
	// Name is the base name of the program. A redirect has none.
	Name string
	Args []program.Arg
	// Source is the text of the simple command, with its wrappers.
	Source string
	// Doubt says why the command may run another program than it names. It is empty if the program is certain.
	Doubt string
	// Exempt is set if the command needs no rule: it is a wrapper, or it only changes the shell's state, as cd does.
	Exempt bool
	// Indirect is set if a runner such as `uv run` starts the command. The runner then needs the rule and has the
	// script effect, and this command has neither.
	Indirect bool
	// Module is set if `python -m` runs the command. Aliases are then the other names that rules may use for the
	// module.
	Module  bool
	Aliases []string

	// file is the word that names the program, if that is a path outside the system's directories.
	file string
	// searched are the directories that the script may add to PATH.
	searched dirSet
	// isTarget is set if this is another command's Target.
	isTarget bool
	// wrapped is how many of the last Args belong to the command that this command runs.
	wrapped int
	// certain and possible are the effects that follow from how the command is called, whatever its name.
	certain, possible program.Effects
	// byShell is set if the shell looks up the name, so that a function can shadow the program.
	byShell bool
	// defined is set if a function of this name has certainly been defined before the command runs.
	defined bool
	// dirs are the directories in which the command may run.
	dirs dirSet
	// inTmp is set if the command certainly runs in /tmp or below.
	inTmp bool
	// elsewhere is set for a git command that may use a repository outside the workspace.
	elsewhere bool
	// startsBy is the position by which the command has started. A write before this position may precede the start.
	startsBy position
}

// OwnArgs returns the command's arguments, without the command that it wraps.
func (c *Command) OwnArgs() []program.Arg { return c.Args[:len(c.Args)-c.wrapped] }

// As returns a copy of the command with another name and other arguments. Its program is in the same directory, and
// it wraps nothing.
func (c *Command) As(name string, args []program.Arg) *Command {
	other := *c
	other.Name, other.Args, other.wrapped = name, args, 0
	if c.ByPath() {
		other.file = strings.TrimSuffix(c.file, c.Name) + name
	}
	return &other
}

// Use returns what the command does: whether it only reads, and which effects it has.
func (c *Command) Use() program.Use {
	var use program.Use
	if c.inTmp {
		use = program.DescribeInTmp(c.Name, c.Args)
	} else if c.Name != "" {
		use = program.Describe(c.Name, c.Args)
	}
	if !use.ReadOnly {
		switch c.writesOutside() {
		case program.Yes:
			use.Certain |= program.Outside
			use.Possible |= program.Outside
		case program.Maybe:
			use.Possible |= program.Outside
		}
	}
	if c.Doubt != "" {
		// Another program may run instead, and the policy cannot see its code.
		use = program.Use{Certain: use.Certain & program.Script, Possible: use.Possible | program.Script}
	}
	if t := c.Target(); t != nil && t.Module && program.IsPythonTool(t.Name) {
		module := t.Use()
		use = program.Use{Certain: use.Certain | module.Certain, Possible: use.Possible | module.Possible}
	}
	// Python looks for a module in the current directory first, and a module there may do anything.
	use.ReadOnly = use.ReadOnly && !c.Module
	use.Certain |= c.certain
	use.Possible |= c.certain | c.possible
	if c.Indirect {
		use.Certain &^= program.Script
		use.Possible &^= program.Script
	}
	return use
}

func (c *Command) addDoubt(why string) {
	if (c.Doubt == "" || c.Doubt == runByPath) && why != "" {
		c.Doubt, c.Exempt = why, false
	}
}

// Write is a redirect into a file.
type Write struct {
	// Path is the file as write_file would be given it. It is empty if the target is computed, is in an unknown
	// directory, or is outside the workspace.
	Path string
	// Source is the text of the redirect.
	Source string
}

// Unknown is a part of a command that cannot be known.
type Unknown struct {
	// Source is the text of the part, and Reason says why it cannot be analysed.
	Source, Reason string
}

// OverLimit reports whether a limit kept the part from being parsed at all. Such a part may hold any command in plain
// text.
func (u Unknown) OverLimit() bool {
	return u.Reason == tooLong || u.Reason == tooDeep || u.Reason == tooManyTokens || u.Reason == tooManyScripts
}

// Analyze analyses command as bash would run it. The first pass makes optimistic assumptions about variables and
// substitutions. If the whole script contradicts them, Analyze tries again without them.
func Analyze(command string) *Script {
	w := read(command, fileLoops{}, shapes{})
	if w.shapesInvalid() {
		w = read(command, fileLoops{}, shapes{off: true})
	}
	if w.fileVariablesInvalid() {
		w = read(command, fileLoops{off: true}, shapes{off: true})
	}
	return w.finish()
}

func read(command string, loops fileLoops, shapes shapes) *walker {
	source := command[:min(len(command), MaxBytes)]
	w := newWalker(source)
	w.loops, w.shapes, w.shaped = loops, shapes, sandboxVariables
	if len(source) < len(command) {
		w.unknown(tooLong)
	}
	w.script(source, false)
	return w
}

// Program analyses a literal argument vector, which no shell expands.
func Program(argv []string) *Script {
	source := strings.Join(argv, " ")
	switch {
	case len(argv) == 0:
		return &Script{Unknowns: []Unknown{{source, "it names no program"}}}
	case len(source) > MaxBytes:
		return &Script{Unknowns: []Unknown{{source, tooLong}}}
	}
	w := newWalker(source)
	w.invoke(literals(argv), byProgram)
	return w.finish()
}

func literals(words []string) []program.Arg {
	args := make([]program.Arg, len(words))
	for i, word := range words {
		args[i].Text = word
	}
	return args
}
