// Package shell finds what a bash command would do, without running any of it: its simple commands,
// the files that it redirects into, and the parts of it that cannot be known.
package shell

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// What exceeds a limit is unknown, and what comes before it is still read. Below
// the limits, cost grows in proportion to size.
const (
	// MaxBytes is the size of the longest command, here-documents included.
	MaxBytes = 2 << 20
	// MaxDepth is how deep groups, substitutions, expressions and wrappers may lie within each other.
	MaxDepth = 100
	// MaxTokens is how many words and punctuation marks a command may have, outside plain here-documents.
	// What is read again, behind a wrapper or as a nested script, may add as many.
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

// Script is what a command holds.
type Script struct {
	// Commands are the simple commands that may run. A wrapper comes before what it wraps.
	Commands []Command
	// Writes are the redirects that write a file, other than the free ones such as /dev/null.
	// Each path comes once.
	Writes []Write
	// Unknowns are the parts whose meaning shows only when they run.
	Unknowns []Unknown
	// BesideGit are the paths that it may write while it runs git. Git is certain only if none leads to a file of git's.
	BesideGit []workspace.Written
}

// Command is a simple command, or a redirect that has an effect of its own.
type Command struct {
	// Name is the base name of the program. A redirect has none.
	Name string
	Args []program.Arg
	// Source is the text of the simple command, with its wrappers.
	Source string
	// Doubt says why it may be other than the program that it names. It is empty if that is certain.
	Doubt string
	// Exempt says that it needs no rule: it is a wrapper, or it only steers the shell, as cd does.
	Exempt bool
	// Indirect says that a runner such as uv run starts it. The runner needs a rule and has the script
	// effect, so this command has neither.
	Indirect bool
	// Module says that python -m runs it. Aliases are then the other names that rules may know it by.
	Module  bool
	Aliases []string

	// file is the word that names the program, if that is a path outside the system's directories.
	file string
	// searched are the directories that the script may put on the PATH.
	searched places
	// isTarget says that it is another command's Target.
	isTarget bool
	// wrapped counts the last Args, which belong to the command that this one runs.
	wrapped int
	// certain and possible are the effects that come from how it is called, whatever its name.
	certain, possible program.Effects
	// byShell says that the shell looks its name up, so that a function can stand in for it.
	byShell bool
	// defined says that a function of its name has certainly been defined by the time it runs.
	defined bool
	// dirs are where it may run.
	dirs places
	// inScratch says that it certainly runs in /tmp or below.
	inScratch bool
	// elsewhere says that it is git, and may use a repository outside the workspace.
	elsewhere bool
	// exposed is the point before which a write may happen ahead of its start.
	exposed mark
}

// OwnArgs are its arguments, without the command that it wraps.
func (c *Command) OwnArgs() []program.Arg { return c.Args[:len(c.Args)-c.wrapped] }

// As returns the command with another name and other arguments. It lies in the same directory, and wraps nothing.
func (c *Command) As(name string, args []program.Arg) *Command {
	other := *c
	other.Name, other.Args, other.wrapped = name, args, 0
	if c.ByPath() {
		other.file = strings.TrimSuffix(c.file, c.Name) + name
	}
	return &other
}

// Use says what it does.
func (c *Command) Use() program.Use {
	var use program.Use
	if c.inScratch {
		use = program.DescribeInScratch(c.Name, c.Args)
	} else if c.Name != "" {
		use = program.Describe(c.Name, c.Args)
	}
	if outside := c.writesOutside(); outside != program.No && !use.ReadOnly {
		use.Possible |= program.Outside
		if outside == program.Yes {
			use.Certain |= program.Outside
		}
	}
	if c.Doubt != "" {
		// Whatever runs in the program's place is code that the policy cannot see.
		use = program.Use{Certain: use.Certain & program.Script, Possible: use.Possible | program.Script}
	}
	if t := c.Target(); t != nil && t.Module && program.IsPythonTool(t.Name) {
		module := t.Use()
		use = program.Use{Certain: use.Certain | module.Certain, Possible: use.Possible | module.Possible}
	}
	// Python takes a module from the current directory first, where it may do anything.
	use.ReadOnly = use.ReadOnly && !c.Module
	use.Certain |= c.certain
	use.Possible |= c.certain | c.possible
	if c.Indirect {
		use.Certain &^= program.Script
		use.Possible &^= program.Script
	}
	return use
}

func (c *Command) distrust(why string) {
	if (c.Doubt == "" || c.Doubt == runByPath) && why != "" {
		c.Doubt, c.Exempt = why, false
	}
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

// Unread reports whether a limit kept the part from being read at all, so that it may plainly hold any command.
func (u Unknown) Unread() bool {
	return u.Reason == tooLong || u.Reason == tooDeep || u.Reason == tooManyTokens || u.Reason == tooManyScripts
}

// Analyze reads command as bash.
func Analyze(command string) *Script {
	w := read(command, fileLoops{}, shapes{})
	if w.shapedWrongly() {
		w = read(command, fileLoops{}, shapes{off: true})
	}
	if w.trustedWrongly() {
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

// Program reads a literal argument vector, which no shell expands.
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
