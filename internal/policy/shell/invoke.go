package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// caller is what looks up the name of a command, which decides what the name can resolve to.
type caller int

const (
	// byShell finds functions, builtins and programs.
	byShell caller = iota
	// byBuiltin, as in `command cd`, finds builtins and programs.
	byBuiltin
	// byProgram finds only programs.
	byProgram
)

// systemDirs hold the image's programs, which a run cannot change.
var systemDirs = []string{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/", "/usr/local/sbin/"}

// call analyses a simple command. args are extra words to put before the command's own.
func (w *walker) call(call *syntax.CallExpr, args []program.Arg) outcome {
	w.part = w.sourceOf(call)
	args = slices.Grow(args, len(call.Args))
	for _, word := range call.Args {
		args = w.fields(args, word)
	}
	doubt := w.doubt
	for _, assignment := range call.Assigns {
		w.assign(assignment)
		if len(call.Args) == 0 {
			w.noteShape(assignment)
		}
	}
	if len(args) == 0 {
		return w.sameDirs()
	}
	if len(call.Args) == 1 {
		w.negatedSubshell(call.Args[0])
	}
	result := w.invoke(args, byShell)
	// An assignment before a command lasts only for that command, unless it is a builtin or may expand to nothing.
	if name := args[0]; len(call.Assigns) > 0 && !name.Computed && builtins[name.Text] == nil && !staysInShell(name.Text) {
		w.doubt = doubt
	}
	return result
}

// negatedSubshell analyses !(list), which the parser mistakes for a glob.
func (w *walker) negatedSubshell(word *syntax.Word) {
	if glob, ok := word.Parts[0].(*syntax.ExtGlob); ok && glob.Op == syntax.GlobExcept {
		outer := w.scope
		w.script(glob.Pattern.Value, w.posix)
		w.scope = outer
	}
}

// invoke analyses a command that has at least one word.
func (w *walker) invoke(args []program.Arg, by caller) outcome {
	for args[0].Computed {
		w.unknown("the name of the program is computed")
		// If the word expands to nothing, the next word is the program.
		if !args[0].Splits || args[0].Text != "" || args[0].Glob || len(args) == 1 {
			return w.sameDirs()
		}
		args = args[1:]
	}
	file := args[0].Text
	dir, name := path.Split(file)
	args = args[1:]
	if dir != "" {
		by = byProgram
		if subcommand, found := strings.CutPrefix(name, "git-"); found && strings.HasSuffix(dir, "/git-core/") {
			name, args = "git", append([]program.Arg{{Text: subcommand}}, args...)
		}
	}
	c := w.record(name, args, by)
	if dir != "" && !slices.Contains(systemDirs, dir) {
		c.file, c.certain = file, program.Script
		c.addDoubt(runByPath)
	}
	if builtin := builtins[name]; builtin != nil && by != byProgram {
		// No variable can change what a builtin does, so an exempt builtin is never in doubt.
		index, doubt := len(w.found.Commands)-1, c.Doubt
		c.Doubt = ""
		result := builtin(w, c)
		c = &w.found.Commands[index]
		if !c.Exempt {
			c.Doubt = doubt
		}
		return result
	}
	switch {
	case wrappers[name] != nil:
		return w.unwrap(c, wrappers[name], by)
	case shells[name] != 0:
		w.shell(c, shells[name])
	case name == "find":
		w.find(args)
	case name == "fd" || name == "fdfind":
		w.fd(args)
	case isPython(name):
		w.moduleRunner(c)
	case runners[name] != nil:
		w.runner(name, args)
	case name == "true" || name == "false" || name == "test" || name == "[":
		c.exempt()
	}
	return w.sameDirs()
}

// record adds a command to the script. The returned pointer is valid only until the next command is added.
func (w *walker) record(name string, args []program.Arg, by caller) *Command {
	w.found.Commands = append(w.found.Commands, Command{
		Name: name, Args: args, Source: w.part, Doubt: w.doubt, byShell: by == byShell, defined: w.defined[name],
		Indirect: w.indirect, dirs: w.dirs, inTmp: w.dirs.inTmp(), elsewhere: name == "git" && w.leavesWorkspace(args),
	})
	return &w.found.Commands[len(w.found.Commands)-1]
}

// exempt marks a command as needing no rule, unless it is in doubt.
func (c *Command) exempt() { c.Exempt = c.Doubt == "" }

// run analyses a command that another command starts.
func (w *walker) run(args []program.Arg, by caller) outcome {
	if !w.spendWords(len(args)) {
		return w.sameDirs()
	}
	if !w.descend() {
		return w.sameDirs()
	}
	defer w.ascend()
	return w.invoke(args, by)
}

// runString analyses an argument that a shell runs as a script. If the argument is computed, its literal prefix is
// still analysed.
func (w *walker) runString(code program.Arg, posix bool) {
	if code.Computed {
		w.unknown("the script that it runs is computed")
		if code.Text == "" {
			return
		}
		code.Text += "$@"
	}
	w.script(code.Text, posix)
}

// join joins arguments with spaces, as eval and watch do.
func join(args []program.Arg) program.Arg {
	var b strings.Builder
	for i, arg := range args {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(arg.Text)
		if arg.Computed {
			return program.Arg{Text: b.String(), Computed: true}
		}
	}
	return program.Arg{Text: b.String()}
}
