package shell

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// builtins holds those that change the shell or run code. A function may change its command only until
// it reads another.
var builtins map[string]func(*walker, *Command) outcome

// The functions lead back to the table, which an initializer may not.
func init() {
	builtins = map[string]func(*walker, *Command) outcome{"exit": (*walker).exit}
	add := func(names string, read func(*walker, *Command)) {
		for name := range strings.FieldsSeq(names) {
			builtins[name] = func(w *walker, c *Command) outcome {
				read(w, c)
				return w.stay()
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
	add("read", fills("dinNptu", "a", true))
	add("mapfile readarray", fills("dnOsuc", "", true))
	add("printf", fills("", "v", false))
	add("wait", fills("", "p", false))
	add("getopts", (*walker).getopts)
	add("set shopt", (*walker).setOptions)
	add("eval", (*walker).eval)
	add("source .", (*walker).sourceFile)
	add("trap", (*walker).trap)
	add("alias", (*walker).alias)
	add("hash", hiddenBy("p", "hash -p changes what a name stands for"))
	add("enable", hiddenBy("", "enable can change what a name stands for"))
	add("fc", hiddenBy("", "fc can run commands from the history"))
	add("jobs", hiddenBy("x", "jobs -x runs a command"))
	add("compgen complete", hiddenBy("CFW", "a completion can run commands"))
}

// hiddenBy makes a builtin unknown when it has one of the option letters, or any argument if none are given.
func hiddenBy(letters, reason string) func(*walker, *Command) {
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
	return w.stay()
}

func (w *walker) testBuiltin(c *Command) {
	c.Exempt = true
	args := c.Args
	if slices.ContainsFunc(args, func(arg program.Arg) bool { return arg.Computed }) {
		w.variables.openTests = append(w.variables.openTests, w.part)
	}
	for i := 1; i < len(args); i++ {
		before := args[i-1]
		if before == (program.Arg{Text: "-v"}) || mayBeOption(before) && strings.Contains(args[i].Text, "[") {
			w.lookUp(args[i])
		}
	}
}

// unsettling holds the options of set and shopt under which bash runs other commands than are written.
var unsettling = []string{"keyword", "histexpand", "lastpipe", "cdable_vars", "autocd", "interactive_comments", "interactive-comments"}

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

// shellOption takes an option of bash, or the name of one.
func (w *walker) shellOption(arg program.Arg) {
	letters := strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--")
	if arg.Computed || letters && strings.ContainsAny(arg.Text, "kH") || slices.Contains(unsettling, arg.Text) {
		w.unknown("it may set an option that changes how bash reads commands")
	}
	w.physical = w.physical || arg.Text == "physical" || letters && strings.Contains(arg.Text, "P")
}

func (w *walker) eval(c *Command) {
	c.Exempt = true
	w.unknown("eval runs text as a command")
	w.runString(join(pastDashes(c.Args)), w.posix)
}

func pastDashes(args []program.Arg) []program.Arg {
	if len(args) > 0 && args[0] == (program.Arg{Text: "--"}) {
		return args[1:]
	}
	return args
}

func (w *walker) sourceFile(c *Command) {
	if args := pastDashes(c.Args); len(args) > 0 && isStream(args[0].Text) {
		c.Exempt = true
		w.unknown(readsInput)
	}
}

func (w *walker) trap(c *Command) {
	c.Exempt = true
	args := pastDashes(c.Args)
	if len(args) == 0 || !args[0].Computed && (len(args) == 1 || slices.Contains([]string{"-", "-p", "-l"}, args[0].Text)) {
		return
	}
	w.later(func() { w.runString(args[0], w.posix) })
}

func (w *walker) alias(c *Command) {
	for _, arg := range c.Args {
		if _, value, found := strings.Cut(arg.Text, "="); found || arg.Computed {
			w.unknown("an alias changes what a name stands for")
			w.later(func() { w.script(value, w.posix) })
		}
	}
}
