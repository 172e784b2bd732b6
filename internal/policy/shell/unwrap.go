package shell

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// unwrapping is the state of parsing one wrapper's arguments.
type unwrapping struct {
	*wrapper
	w *walker
	// traits are the wrapper's, as its options have changed them.
	traits trait
	// args are the arguments that remain to be parsed.
	args []program.Arg
	// scripts are the values of options such as -c.
	scripts        []program.Arg
	marker         string
	batched, inert bool
	splits         int
}

const shiftsCommand = "a computed word comes before the wrapped command, and may change which that is"

// unwrap analyses a wrapper and the command behind it.
func (w *walker) unwrap(c *Command, spec *wrapper, by caller) outcome {
	index, outer := len(w.found.Commands)-1, w.scope
	u := unwrapping{wrapper: spec, w: w, traits: spec.traits, args: c.Args}
	u.readOptions()
	u.readOperands()
	c = &w.found.Commands[index]
	if u.inert {
		w.scope = outer
		return w.sameDirs()
	}
	c.wrapped = min(len(u.args), len(c.Args))
	if !u.has(needsRule) && (len(u.args)+len(u.scripts) > 0 || u.has(needsNoCommand|supplies)) {
		c.exempt()
	}
	if u.has(inShell) && by != byProgram && len(u.args) > 0 {
		return w.run(u.args, byBuiltin)
	}
	u.runCommand()
	w.scope = outer
	return w.sameDirs()
}

func (u *unwrapping) has(t trait) bool { return u.traits&t != 0 }

func (u *unwrapping) next() program.Arg {
	arg := u.args[0]
	u.args = u.args[1:]
	if arg.Splits {
		u.w.unknown(shiftsCommand)
	}
	return arg
}

func (u *unwrapping) readOptions() {
	for len(u.args) > 0 && !u.inert {
		arg := u.args[0]
		_, listed := u.options[arg.Text]
		switch {
		case arg == program.Arg{Text: "--"}:
			u.next()
			return
		case strings.HasPrefix(arg.Text, "--"):
			u.readLong(u.next())
		case strings.HasPrefix(arg.Text, "-") && (len(arg.Text) > 1 || arg.Computed):
			u.readLetters(u.next())
		case listed:
			u.apply(u.options[u.next().Text], program.Arg{})
		case u.has(onlyOperands):
			if mayBeOption(u.next()) {
				u.w.unknown(shiftsCommand)
			}
		default:
			return
		}
	}
}

func (u *unwrapping) readLong(arg program.Arg) {
	name, value, attached := strings.Cut(arg.Text, "=")
	o, ok := u.long(name)
	if !ok || arg.Computed && !attached {
		u.unlisted()
		return
	}
	arg.Text = value
	u.take(o, arg, attached)
}

func (u *unwrapping) readLetters(arg program.Arg) {
	for rest := arg.Text[1:]; rest != ""; {
		o, ok := u.options["-"+rest[:1]]
		rest = rest[1:]
		switch {
		case !ok:
			u.unlisted()
			return
		case o.valued:
			if arg.Computed && !arg.Digits && rest == "" {
				// If the word expands to nothing, the next word is the value.
				u.w.unknown(shiftsCommand)
			}
			arg.Text = rest
			u.take(o, arg, rest != "" || arg.Computed)
			return
		}
		u.apply(o, program.Arg{})
	}
	if arg.Computed {
		u.unlisted()
	}
}

func (u *unwrapping) unlisted() {
	u.w.unknown("the wrapper has an option that is not known, so neither is the command behind it")
}

// take applies an option, with the next argument if it needs a value and has none attached.
func (u *unwrapping) take(o option, value program.Arg, attached bool) {
	if o.valued && !o.attached && !attached && len(u.args) > 0 {
		value = u.next()
	}
	u.apply(o, value)
}

func (u *unwrapping) apply(o option, value program.Arg) {
	w := u.w
	switch o.role {
	case inert:
		u.inert = true
	case hides:
		w.unknown("an option of the wrapper changes what the command is")
	case workDir:
		physical := w.physical
		w.physical = true
		w.dirs = w.enter(value)
		w.physical = physical
	case output:
		w.write(value)
	case setsVariable:
		if value.Computed || strings.Contains(value.Text, "=") {
			w.assignWord(value)
		} else { // the wrapper supplies the value
			w.setNamed(value)
		}
	case runsScript:
		u.scripts = append(u.scripts, value)
	case splitsValue:
		u.splitString(value)
	case marks:
		u.marker = value.Text
		if value.Computed {
			w.unknown(shiftsCommand)
		} else if u.marker == "" {
			u.marker = "{}"
		}
	case batches:
		u.batched = u.marker != ""
	case direct:
		u.traits &^= joins | onlyOperands
	case viaShell:
		u.traits |= opensShell | expandsAgain
	case login:
		u.traits |= opensShell | expandsAgain | elsewhere
	}
}

// splitString analyses the value of env -S, whose quotes, escapes and variables are not bash's.
func (u *unwrapping) splitString(value program.Arg) {
	u.splits++
	withinLimits := u.splits <= MaxDepth
	if withinLimits {
		withinLimits = u.w.spend(len(value.Text))
	}
	if withinLimits {
		withinLimits = u.w.spendWords(len(u.args))
	}
	if !withinLimits {
		u.w.unknown(tooDeep)
		return
	}
	if value.Computed || strings.ContainsAny(value.Text, `'"\$#`) {
		u.w.unknown("the string that env splits is not plain words")
	}
	words := strings.FieldsFunc(value.Text, func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) })
	for i, word := range words {
		words[i] = strings.Trim(word, `'"`)
	}
	u.args = append(literals(words), u.args...)
}

func (u *unwrapping) readOperands() {
	if u.inert {
		return
	}
	if u.has(afterOperand|afterNumber|afterFile) && len(u.args) > 0 {
		operand := u.next()
		// If the word is an option, the next word is the operand.
		if mayBeOption(operand) && len(u.args) > 1 && (!u.has(afterNumber) || mayBeNumber(u.args[0])) {
			u.w.unknown(shiftsCommand)
		}
		if u.has(afterFile) && len(u.args) > 0 {
			u.w.write(operand)
		}
		if len(u.args) > 0 && u.options[u.args[0].Text].role == runsScript {
			u.readOptions()
		}
	}
	for u.has(assigns) && len(u.args) > 0 && strings.Contains(u.args[0].Text, "=") {
		u.w.assignWord(u.next())
	}
}

// mayBeNumber reports whether a word may be a duration, an option or a signal.
func mayBeNumber(arg program.Arg) bool {
	s := strings.ToLower(arg.Text)
	return s == "" || s != arg.Text || !isLetter(rune(s[0])) && s[0] != '/' && !strings.HasPrefix(s, "./") ||
		slices.Contains([]string{"inf", "infinity", "kill", "term", "int", "hup"}, s)
}

func (u *unwrapping) runCommand() {
	w := u.w
	if u.has(elsewhere) {
		w.dirs = w.enter(computed)
	}
	w.substituted = false
	for _, script := range u.scripts {
		w.runString(script, true)
	}
	args := u.args
	if u.has(expandsAgain) && slices.ContainsFunc(args, func(arg program.Arg) bool { return strings.Contains(arg.Text, "$") }) {
		w.unknown("a shell expands the arguments once more")
	}
	switch {
	case u.has(joins) && u.has(supplies):
		w.runString(template(args), true)
		if len(args) > 0 && args[0] == (program.Arg{Text: ":::"}) {
			// Without a template, each input is a command.
			for _, input := range args[1:] {
				w.runString(input, true)
			}
		}
	case u.has(supplies):
		w.run(u.supplied(), byProgram)
	case len(args) == 0:
		if u.has(opensShell) && len(u.scripts) == 0 {
			w.unknown(readsInput)
		}
	case u.has(onlyOperands):
		w.unknown("the words after -- may be passed to a shell, which may run them")
	case u.has(joins):
		w.runString(join(args), true)
	default:
		w.run(args, byProgram)
	}
}

// supplied returns the command that xargs runs.
func (u *unwrapping) supplied() []program.Arg {
	args := slices.Clone(u.args)
	if len(args) == 0 {
		args = []program.Arg{{Text: "echo"}}
	}
	if u.marker != "" {
		for i, arg := range args {
			args[i] = withPlaceholder(arg, u.marker, false)
		}
	}
	if u.marker == "" || u.batched {
		args = append(args, anyWords)
	}
	return args
}

// template returns the script that parallel runs for each of its inputs.
func template(args []program.Arg) program.Arg {
	if end := slices.IndexFunc(args, func(arg program.Arg) bool { return strings.HasPrefix(arg.Text, ":::") }); end >= 0 {
		args = args[:end]
	}
	script := join(args)
	if !script.Computed {
		script.Text = strings.ReplaceAll(script.Text, "{}", `"$1"`) + ` "$@"`
	}
	return script
}
