package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// declaration analyses export, declare and similar builtins where the parser has recognized them.
func (w *walker) declaration(clause *syntax.DeclClause) {
	w.part = w.sourceOf(clause)
	var args []program.Arg
	var assigned []int
	for _, a := range clause.Args {
		switch {
		case a.Name == nil:
			args = w.fields(args, a.Value)
		case a.Naked:
			w.arithmetic(a.Index)
			args = append(args, program.Arg{Text: a.Name.Value})
		default:
			w.assign(a)
			arg := program.Arg{Text: a.Name.Value + "="}
			if a.Value != nil {
				value := w.value(a.Value)
				arg = program.Arg{Text: arg.Text + value.Text, Computed: value.Computed}
			}
			args = append(args, arg)
			assigned = append(assigned, len(args)-1)
		}
	}
	c := w.record(clause.Variant.Value, args, byShell)
	c.Doubt = ""
	w.declare(c, assigned)
}

// declare analyses export, declare and similar builtins. assigned has the indexes of the arguments already analysed
// as assignments.
func (w *walker) declare(c *Command, assigned []int) {
	name, args := c.Name, c.Args
	// Without a variable name, the builtin prints the variables, and so needs a rule.
	c.Exempt = slices.ContainsFunc(args, func(arg program.Arg) bool { return !strings.HasPrefix(arg.Text, "-") })
	options := ""
	for i, arg := range args {
		if !arg.Computed && (strings.HasPrefix(arg.Text, "-") || strings.HasPrefix(arg.Text, "+")) {
			if name != "export" && strings.Contains(arg.Text, "n") {
				w.unknown("a name reference can stand for any variable")
			}
			options = addLetters(options, arg.Text, "aAipfF")
			continue
		}
		variable, value, hasValue := strings.Cut(arg.Text, "=")
		switch {
		case len(assigned) > 0 && assigned[0] == i:
			assigned = assigned[1:]
		case hasValue || arg.Computed:
			if (!hasValue || arg.Splits) && name != "export" {
				w.variableName(computed)
			}
			w.assignWord(arg)
		case name != "export" && name != "readonly" && !strings.ContainsAny(options, "pfF"):
			// In a function, this declares an empty local variable that shadows the outer one.
			w.set(w.variableName(arg), program.Arg{})
		}
		if strings.Contains(options, "i") {
			w.evaluateVariable(strings.TrimSuffix(variable, "+"))
		}
		// A value in parentheses that is given to an array is expanded once more.
		if strings.HasPrefix(value, "(") && (arg.Computed || strings.ContainsAny(value, "$`[<>")) ||
			value == "" && arg.Computed && strings.ContainsAny(options, "aA") {
			w.unknown("bash may expand the value once more as an array, which can run commands; write name=(...) without quotes")
		}
	}
}

func (w *walker) unset(c *Command) {
	c.Exempt = true
	for _, arg := range c.Args {
		name := w.variableName(arg)
		w.functions.unset.add(name)
		w.loops.changed.add(name)
		w.shapes.countChange(name)
		if name == "PATH" {
			// Bash then looks in the current directory.
			w.addDoubt("PATH is unset")
		}
	}
}

func (w *walker) let(c *Command) {
	c.Exempt = true
	for _, arg := range c.Args {
		if arg.Computed {
			w.unknown(evaluatesText)
		}
		w.evaluateText(arg.Text)
	}
}

// setsVariables returns the handler for a builtin that sets variables. valued has the option letters that take a value, and
// naming those that take a variable name. operands is set if the operands are variable names.
func setsVariables(valued, naming string, operands bool) func(*walker, *Command) {
	return func(w *walker, c *Command) {
		name, args := c.Name, c.Args
		for ; len(args) > 0 && strings.HasPrefix(args[0].Text, "-") && !args[0].Computed; args = args[1:] {
			option := args[0].Text
			if option == "--" {
				args = args[1:]
				break
			}
			if name != "read" && operands && strings.Contains(option, "C") {
				w.unknown(name + " -C runs a command")
			}
			at := strings.IndexAny(option, valued+naming)
			if at < 0 {
				continue
			}
			value := program.Arg{Text: option[at+1:]}
			if value.Text == "" && len(args) > 1 {
				args = args[1:]
				value = args[0]
			}
			if value.Splits || strings.IndexByte(naming, option[at]) >= 0 {
				w.setNamed(value)
			}
		}
		switch {
		case operands:
			for _, arg := range args {
				w.setNamed(arg)
			}
		case name == "printf" && len(args) > 0:
			w.format(args[0], args[1:])
		}
	}
}

// counts matches %n, with which printf sets the variable that an argument names.
var counts = regexp.MustCompile(`%[-+ #'0-9.*hjlLtz]*n`)

func (w *walker) format(format program.Arg, args []program.Arg) {
	if mayBeOption(format) && (format.Splits || len(args) > 0) {
		w.unknown("the format is computed, and may be -v, which sets a variable; give printf a literal format")
	}
	stores := counts.MatchString(format.Text)
	for _, arg := range args {
		if stores || format.Computed && !arg.Computed && syntax.ValidName(arg.Text) {
			w.setNamed(arg)
		}
	}
}

func (w *walker) getopts(c *Command) {
	if args := c.Args; len(args) > 1 {
		w.setNamed(args[1])
	}
}
