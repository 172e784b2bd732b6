package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// variables is what a script does with variables, anywhere in it. One that it never sets comes from the
// sandbox's clean environment.
type variables struct {
	contents map[string]content
	// evaluated are those whose value arithmetic reads.
	evaluated []evaluation
	// unnamed says that a variable of unknown name is set.
	unnamed bool
	// library is a variable that was set, and that says where an interpreter finds its code.
	library string
	// subscripted says that the text of some value has a subscript with an expansion in it.
	subscripted bool
	// openTests are the uses of test in which a computed word may be -v.
	openTests []string
}

type evaluation struct{ name, source string }

// hold notes something that a variable may contain.
func (v *variables) hold(name string, c content) {
	if !c.text && len(c.variables) == 0 {
		return
	}
	if v.contents == nil {
		v.contents = map[string]content{}
	}
	held := v.contents[name]
	v.contents[name] = content{text: held.text || c.text || c.assigns, variables: append(held.variables, c.variables...)}
}

// mayHoldText follows a variable through those that it names. What is in numeric needs no second look.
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
		w.variables.hold(name, contentOf(a.Value))
		w.noteSubscript(value.Text)
	}
	if a.Array != nil {
		value = computed
		for _, element := range a.Array.Elems {
			w.arithmetic(element.Index)
			if element.Value != nil {
				w.fields(nil, element.Value)
				w.variables.hold(name, contentOf(element.Value))
			}
		}
	}
	if a.Append {
		value = computed
		// Pieces that are joined may spell a name that none of them holds.
		w.variables.hold(name, content{text: len(contentOf(a.Value).variables) > 0})
	}
	w.set(name, value)
}

func (w *walker) noteSubscript(value string) {
	if _, subscript, found := strings.Cut(value, "["); found && strings.ContainsAny(subscript, "$`") {
		w.variables.subscripted = true
	}
}

// assignWord takes NAME=value as one argument, as env and export get it.
func (w *walker) assignWord(arg program.Arg) {
	name, value, found := strings.Cut(arg.Text, "=")
	if !found && arg.Computed || arg.Splits && !arg.Glob {
		w.variables.unnamed = true
		if found {
			w.distrust("the value of " + name + " is not quoted, so it may split and set any variable")
		} else {
			w.distrust("a variable with a computed name is set")
		}
		return
	}
	arg.Text = value
	name = w.lookUp(program.Arg{Text: strings.TrimSuffix(name, "+")})
	w.variables.hold(name, contentOfArg(arg))
	w.noteSubscript(value)
	w.set(name, arg)
}

// lookUp takes an argument that a builtin reads as a variable, and returns the name in it.
func (w *walker) lookUp(arg program.Arg) string {
	if arg.Computed {
		w.unknown("the name of a variable is computed, and a subscript in it can run commands")
		return ""
	}
	name, subscript, found := strings.Cut(arg.Text, "[")
	if found {
		w.evaluateText(subscript)
		w.document(subscript)
	}
	return name
}

// setNamed takes an argument that names a variable to be filled.
func (w *walker) setNamed(arg program.Arg) {
	name := w.lookUp(arg)
	w.variables.hold(name, anyText)
	w.set(name, computed)
}

// set notes what giving a value to a variable does to later commands.
func (w *walker) set(name string, value program.Arg) {
	w.loops.changed.add(name)
	w.shapes.countChange(name)
	switch powerOf(name, value) {
	case harmless:
	case redefines:
		w.distrust(name + " is set")
	case runs:
		w.distrust(name + " is set")
		w.unknown("bash runs what " + name + " holds")
	case evaluated:
		w.evaluateVariable(name)
	case library:
		w.variables.library = name
	case misleadsCd:
		w.adrift = true
	}
}

func (w *walker) settleVariables() {
	v := &w.variables
	var numeric set
	for _, use := range v.evaluated {
		if v.mayHoldText(use.name, &numeric) {
			w.found.Unknowns = append(w.found.Unknowns, Unknown{use.source, evaluatesText})
			break
		}
	}
	if v.subscripted && len(v.openTests) > 0 {
		w.found.Unknowns = append(w.found.Unknowns, Unknown{v.openTests[0], "a computed word may be -v, with which test runs the commands in a subscript"})
	}
	w.distrustSteeredQueries()
	if v.library == "" {
		return
	}
	for i := range w.found.Commands {
		// A program that runs scripts anyway is no less certain for where it finds them.
		c := &w.found.Commands[i]
		if slices.ContainsFunc(interpreted, func(name string) bool { return strings.HasPrefix(c.Name, name) }) &&
			c.Use().Certain&program.Script == 0 {
			c.distrust(v.library + " is set")
		}
	}
}

// distrustSteeredQueries doubts a command that would only read, if a variable is set that can make it run other code.
func (w *walker) distrustSteeredQueries() {
	if len(w.shapes.changes) == 0 {
		return
	}
	names := slices.Sorted(maps.Keys(w.shapes.changes))
	for i := range w.found.Commands {
		c := &w.found.Commands[i]
		for _, pattern := range program.QueryVariables(c.Name) {
			at, _ := slices.BinarySearch(names, strings.TrimSuffix(pattern, "*"))
			if at < len(names) && matchesName(pattern, names[at]) && c.Use().ReadOnly {
				c.distrust("the command changes " + names[at])
			}
		}
	}
}
