package shell

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// builtins maps the builtins that change the shell's state or run code to their handlers. A handler's *Command is
// valid only until the handler records another command.
var builtins map[string]func(*walker, *Command) outcome

// The handlers refer to the table, so a plain initializer would be a cycle.
func init() {
	builtins = map[string]func(*walker, *Command) outcome{"exit": (*walker).exit}
	add := func(names string, read func(*walker, *Command)) {
		for name := range strings.FieldsSeq(names) {
			builtins[name] = func(w *walker, c *Command) outcome {
				read(w, c)
				return w.sameDirs()
			}
		}
	}
	for _, name := range []string{"cd", "pushd", "popd"} {
		builtins[name] = (*walker).cd
	}
	add("true false : break continue return shift", func(_ *walker, c *Command) { c.Exempt = true })
	add("test [", (*walker).testBuiltin)
	add("export declare typeset local readonly", func(w *walker, c *Command) { w.declare(c, nil) })
	add("unset", (*walker).unset)
	add("let", (*walker).let)
	add("read", setsVariables("dinNptu", "a", true))
	add("mapfile readarray", setsVariables("dnOsuc", "", true))
	add("printf", setsVariables("", "v", false))
	add("wait", setsVariables("", "p", false))
	add("getopts", (*walker).getopts)
	add("set shopt", (*walker).setOptions)
	add("eval", (*walker).eval)
	add("source .", (*walker).sourceFile)
	add("trap", (*walker).trap)
	add("alias", (*walker).alias)
	add("hash", unknownWithOption("p", "hash -p changes what a name stands for"))
	add("enable", unknownWithOption("", "enable can change what a name stands for"))
	add("fc", unknownWithOption("", "fc can run commands from the history"))
	add("jobs", unknownWithOption("x", "jobs -x runs a command"))
	add("compgen complete", unknownWithOption("CFW", "a completion can run commands"))
}

// unknownWithOption returns a handler that reports the builtin as unknown if it has one of the option letters. With no
// letters, any argument counts.
func unknownWithOption(letters, reason string) func(*walker, *Command) {
	return func(w *walker, c *Command) {
		switch {
		case slices.ContainsFunc(c.Args, func(arg program.Arg) bool { return letters == "" || hasOption(arg, letters) }):
			c.Exempt = true
			w.unknown(reason)
		case slices.ContainsFunc(c.Args, mayBeOption):
			c.Exempt = true
			w.unknown("a computed word may be an option, and " + reason)
		}
	}
}

func hasOption(arg program.Arg, letters string) bool {
	return strings.HasPrefix(arg.Text, "-") && strings.ContainsAny(arg.Text, letters)
}

func (w *walker) exit(c *Command) outcome {
	c.Exempt = true
	if len(c.Args) == 0 || len(c.Args) == 1 && !c.Args[0].Computed && isNumber(c.Args[0].Text) {
		return outcome{}
	}
	return w.sameDirs()
}

func (w *walker) testBuiltin(c *Command) {
	c.Exempt = true
	args := c.Args
	if slices.ContainsFunc(args, func(arg program.Arg) bool { return arg.Computed }) {
		w.variables.computedTests = append(w.variables.computedTests, w.part)
	}
	for i := 1; i < len(args); i++ {
		before := args[i-1]
		if before == (program.Arg{Text: "-v"}) || mayBeOption(before) && strings.Contains(args[i].Text, "[") {
			w.variableName(args[i])
		}
	}
}

// parsingOptions lists the options of set and shopt that make bash run other commands than the script shows.
var parsingOptions = []string{"keyword", "histexpand", "lastpipe", "cdable_vars", "autocd", "interactive_comments", "interactive-comments"}

func (w *walker) setOptions(c *Command) {
	c.Exempt = len(c.Args) > 0
	for i, arg := range c.Args {
		isOption := strings.HasPrefix(arg.Text, "-") || strings.HasPrefix(arg.Text, "+") || mayBeOption(arg)
		isName := c.Name == "shopt" || i > 0 && strings.HasSuffix(c.Args[i-1].Text, "o")
		if arg == (program.Arg{Text: "--"}) && c.Name == "set" || !isOption && !isName {
			return
		}
		w.shellOption(arg)
	}
}

// shellOption analyses an option of bash, given as a flag or by name.
func (w *walker) shellOption(arg program.Arg) {
	letters := strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--")
	if arg.Computed || letters && strings.ContainsAny(arg.Text, "kH") || slices.Contains(parsingOptions, arg.Text) {
		w.unknown("it may set an option that changes how bash reads commands")
	}
	w.physical = w.physical || arg.Text == "physical" || letters && strings.Contains(arg.Text, "P")
}

func (w *walker) eval(c *Command) {
	c.Exempt = true
	w.unknown("eval runs text as a command")
	w.runString(join(skipDoubleDash(c.Args)), w.posix)
}

func skipDoubleDash(args []program.Arg) []program.Arg {
	if len(args) > 0 && args[0] == (program.Arg{Text: "--"}) {
		return args[1:]
	}
	return args
}

func (w *walker) sourceFile(c *Command) {
	if args := skipDoubleDash(c.Args); len(args) > 0 && isStream(args[0].Text) {
		c.Exempt = true
		w.unknown(readsInput)
	}
}

func (w *walker) trap(c *Command) {
	c.Exempt = true
	args := skipDoubleDash(c.Args)
	if len(args) == 0 || !args[0].Computed && (len(args) == 1 || slices.Contains([]string{"-", "-p", "-l"}, args[0].Text)) {
		return
	}
	w.deferredBody(func() { w.runString(args[0], w.posix) })
}

func (w *walker) alias(c *Command) {
	for _, arg := range c.Args {
		if _, value, found := strings.Cut(arg.Text, "="); found || arg.Computed {
			w.unknown("an alias changes what a name stands for")
			w.deferredBody(func() { w.script(value, w.posix) })
		}
	}
}
