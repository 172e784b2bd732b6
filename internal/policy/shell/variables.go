package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// variables records what a script does with variables. A variable that the script never sets comes from the
// sandbox's clean environment.
type variables struct {
	contents map[string]content
	// evaluated are the variables whose value arithmetic reads.
	evaluated []evaluation
	// unnamed is set if the script sets a variable whose name is computed.
	unnamed bool
	// library is the name of a variable that the script sets, and that changes where an interpreter looks for code.
	library string
	// subscripted is set if some value contains a subscript with an expansion in it.
	subscripted bool
	// computedTests are the uses of test in which a computed word may be -v.
	computedTests []string
}

type evaluation struct{ name, source string }

// addContent records something that a variable may contain.
func (v *variables) addContent(name string, c content) {
	if !c.text && len(c.variables) == 0 {
		return
	}
	if v.contents == nil {
		v.contents = map[string]content{}
	}
	held := v.contents[name]
	v.contents[name] = content{text: held.text || c.text || c.assigns, variables: append(held.variables, c.variables...)}
}

// mayHoldText reports whether a variable, or a variable that it refers to, may hold arbitrary text. numeric has the
// variables already checked.
func (v *variables) mayHoldText(name string, numeric *set) bool {
	for queue := []string{name}; len(queue) > 0; {
		name, queue = queue[0], queue[1:]
		if (*numeric)[name] {
			continue
		}
		if v.unnamed || v.contents[name].text || holdsShellText(name) {
			return true
		}
		numeric.add(name)
		queue = append(queue, v.contents[name].variables...)
	}
	return false
}

func (w *walker) evaluateVariable(name string) {
	w.variables.evaluated = append(w.variables.evaluated, evaluation{name, w.part})
}

func (w *walker) assign(a *syntax.Assign) {
	name, value := a.Name.Value, program.Arg{}
	w.arithmetic(a.Index)
	if a.Value != nil && len(a.Value.Parts) > 0 {
		value = w.word(a.Value)
		w.variables.addContent(name, contentOf(a.Value))
		w.noteSubscript(value.Text)
	}
	if a.Array != nil {
		value = computed
		for _, element := range a.Array.Elems {
			w.arithmetic(element.Index)
			if element.Value != nil {
				w.fields(nil, element.Value)
				w.variables.addContent(name, contentOf(element.Value))
			}
		}
	}
	if a.Append {
		value = computed
		// Appended pieces may join into a variable name that no single piece contains.
		w.variables.addContent(name, content{text: len(contentOf(a.Value).variables) > 0})
	}
	w.set(name, value)
}

func (w *walker) noteSubscript(value string) {
	if _, subscript, found := strings.Cut(value, "["); found && strings.ContainsAny(subscript, "$`") {
		w.variables.subscripted = true
	}
}

// assignWord analyses NAME=value given as one argument, as to env and export.
func (w *walker) assignWord(arg program.Arg) {
	name, value, found := strings.Cut(arg.Text, "=")
	if !found && arg.Computed || arg.Splits && !arg.Glob {
		w.variables.unnamed = true
		if found {
			w.addDoubt("the value of " + name + " is not quoted, so it may split and set any variable")
		} else {
			w.addDoubt("a variable with a computed name is set")
		}
		return
	}
	arg.Text = value
	name = w.variableName(program.Arg{Text: strings.TrimSuffix(name, "+")})
	w.variables.addContent(name, contentOfArg(arg))
	w.noteSubscript(value)
	w.set(name, arg)
}

// variableName analyses an argument that a builtin reads as a variable, including any subscript, and returns the
// variable's name.
func (w *walker) variableName(arg program.Arg) string {
	if arg.Computed {
		w.unknown("the name of a variable is computed, and a subscript in it can run commands")
		return ""
	}
	name, subscript, found := strings.Cut(arg.Text, "[")
	if found {
		w.evaluateText(subscript)
		w.expandText(subscript)
	}
	return name
}

// setNamed records that the variable which an argument names is set to an unknown value.
func (w *walker) setNamed(arg program.Arg) {
	name := w.variableName(arg)
	w.variables.addContent(name, anyText)
	w.set(name, computed)
}

// set records that a variable is set, and the effect of that on later commands.
func (w *walker) set(name string, value program.Arg) {
	w.loops.changed.add(name)
	w.shapes.countChange(name)
	switch effectOfSetting(name, value) {
	case harmless:
	case changesPrograms:
		w.addDoubt(name + " is set")
	case runsValue:
		w.addDoubt(name + " is set")
		w.unknown("bash runs what " + name + " holds")
	case evaluated:
		w.evaluateVariable(name)
	case library:
		w.variables.library = name
	case changesCd:
		w.dirMayChange = true
	}
}

func (w *walker) finishVariables() {
	v := &w.variables
	var numeric set
	for _, use := range v.evaluated {
		if v.mayHoldText(use.name, &numeric) {
			w.found.Unknowns = append(w.found.Unknowns, Unknown{use.source, evaluatesText})
			break
		}
	}
	if v.subscripted && len(v.computedTests) > 0 {
		w.found.Unknowns = append(w.found.Unknowns, Unknown{v.computedTests[0], "a computed word may be -v, with which test runs the commands in a subscript"})
	}
	w.doubtReadOnlyCommands()
	if v.library == "" {
		return
	}
	for i := range w.found.Commands {
		// The variable adds no doubt to a program that certainly runs scripts anyway.
		c := &w.found.Commands[i]
		if slices.ContainsFunc(interpreted, func(name string) bool { return strings.HasPrefix(c.Name, name) }) &&
			c.Use().Certain&program.Script == 0 {
			c.addDoubt(v.library + " is set")
		}
	}
}

// doubtReadOnlyCommands puts a read-only command in doubt if the script sets a variable that can make the command
// run other code.
func (w *walker) doubtReadOnlyCommands() {
	if len(w.shapes.changes) == 0 {
		return
	}
	names := slices.Sorted(maps.Keys(w.shapes.changes))
	for i := range w.found.Commands {
		c := &w.found.Commands[i]
		for _, pattern := range program.QueryVariables(c.Name) {
			at, _ := slices.BinarySearch(names, strings.TrimSuffix(pattern, "*"))
			if at < len(names) && matchesName(pattern, names[at]) && c.Use().ReadOnly {
				c.addDoubt("the command changes " + names[at])
			}
		}
	}
}
