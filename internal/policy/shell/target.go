package shell

import (
	"path"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// interpreter describes the options of a program that runs a file or a module. Each field lists option letters.
type interpreter struct {
	// plain options do not change what runs. The options in values take a value.
	plain, values string
	// inline options give the interpreter its code directly, as -c does.
	inline string
}

var (
	pythonInterpreter = &interpreter{plain: "bBdEIOPqRsSuvWX", values: "WX", inline: "c"}
	shellInterpreter  = &interpreter{plain: "aeEflnuvxo", values: "oO", inline: "cs"}
	interpreters      = map[string]*interpreter{
		"source": {}, ".": {},
		"node": {values: "r", inline: "ep"},
		"ruby": {plain: "w", values: "Ir", inline: "e"},
		"perl": {plain: "w", values: "I", inline: "eE"},
		"php":  {values: "cd", inline: "r"},
	}
)

func interpreterNamed(name string) *interpreter {
	switch {
	case isPython(name):
		return pythonInterpreter
	case shells[name] != 0:
		return shellInterpreter
	}
	return interpreters[name]
}

// isPython also accepts a version and the suffix of a free-threaded build, as in python3.13t.
func isPython(name string) bool {
	if !strings.HasPrefix(name, "py") {
		return false
	}
	base := strings.TrimRight(strings.TrimSuffix(name, "t"), "0123456789.")
	return base == "python" || base == "pypy"
}

// Target returns what an interpreter is told to run, as a command: the file in `bash x.sh` or `source x`, or the
// module in `python -m pytest`. It returns nil if there is no such file or module. A computed target has no Name.
func (c *Command) Target() *Command {
	in := interpreterNamed(c.Name)
	if in == nil || c.isTarget || c.Exempt {
		return nil
	}
	args, module, plain := in.skipOptions(c.Args)
	if len(args) == 0 {
		return nil
	}
	t := &Command{
		Args: args[1:], Source: c.Source, Doubt: c.Doubt, Indirect: c.Indirect, Module: module,
		isTarget: true, certain: program.Script, dirs: c.dirs, searched: c.searched,
	}
	switch {
	case args[0].Computed:
		t.addDoubt("a computed word says what " + c.Name + " runs")
	case module:
		t.nameModule(c, args[0].Text)
	default:
		t.Name, t.file = path.Base(args[0].Text), args[0].Text
		if c.ByPath() {
			t.addDoubt(interpreterByPath)
		}
		t.addDoubt(runByPath)
	}
	if !plain {
		t.addDoubt("an option of " + c.Name + " may change what it runs")
	}
	return t
}

const interpreterByPath = "its interpreter is run by a path outside the system's directories"

func (c *Command) nameModule(python *Command, module string) {
	c.Name = strings.TrimSuffix(module, ".__main__")
	c.Aliases = program.ModuleAliases(c.Name)
	if python.ByPath() {
		// A virtual environment keeps the program of a module beside its python.
		dir, _ := path.Split(python.file)
		c.file = dir + c.Name
		if !strings.HasSuffix(dir, "/bin/") || strings.Contains(module, "/") {
			c.addDoubt(interpreterByPath)
		}
	}
	// Python looks in the current directory first, so an allow for ls must not let ./ls.py run.
	if !program.IsPythonTool(c.Name) && (program.Known(c.Name) || isKnown(c.Name)) {
		c.addDoubt("the module is not the program of that name")
	}
}

// skipOptions returns the arguments from the file or the module on, and whether all options before it are plain.
func (in *interpreter) skipOptions(args []program.Arg) (rest []program.Arg, module, plain bool) {
	plain = true
	for len(args) > 0 {
		arg := args[0]
		if !strings.HasPrefix(arg.Text, "-") && (in != shellInterpreter || !strings.HasPrefix(arg.Text, "+")) {
			break
		}
		args = args[1:]
		switch {
		case arg == program.Arg{Text: "--"}:
			return args, false, plain
		case arg == program.Arg{Text: "-"} && in != shellInterpreter:
			return nil, false, false
		case strings.HasPrefix(arg.Text, "--"):
			plain = false
			continue
		}
		plain = plain && !arg.Computed
		for letters := arg.Text[1:]; letters != ""; {
			letter := letters[:1]
			letters = letters[1:]
			attached := in != shellInterpreter && (letters != "" || arg.Computed)
			switch {
			case letter == "m" && in == pythonInterpreter:
				arg.Text = letters
				if attached {
					args = append([]program.Arg{arg}, args...)
				}
				return args, true, plain
			case strings.Contains(in.inline, letter):
				return nil, false, false
			case !strings.Contains(in.values, letter):
			case attached:
				letters = ""
			case len(args) > 0:
				plain, args = plain && !args[0].Splits, args[1:]
			}
			plain = plain && strings.Contains(in.plain, letter)
		}
	}
	return args, false, plain
}

// moduleRunner analyses what a module runs on the caller's behalf, as in python -m poetry run.
func (w *walker) moduleRunner(c *Command) {
	if t := c.Target(); t != nil && t.Module && program.IsPythonTool(t.Name) {
		w.runner(t.Name, t.Args)
	}
}
