package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// shapes records what a reading assumed when it gave a shape to an expansion. Only the whole script
// shows whether that holds. If it does not, the script is read again with shapes off.
type shapes struct {
	off, used bool
	// usedDirectory says that an unquoted directory was taken for the workspace, whose path has no spaces.
	usedDirectory bool
	// usedVariables are the variables whose shape was used.
	usedVariables []shapedVariable
	// changes counts the places in the script that set or unset each variable.
	changes map[string]int
	// depth is how many substitutions outputShape is inside.
	depth int
}

// shapedVariable is a variable that certainly has been given a value of a known shape.
type shapedVariable struct {
	name  string
	shape shape
	// assignments is how many places in the script may set it: one, or none if the sandbox does.
	assignments int
}

// maxShapedVariables keeps the search for a variable short.
const maxShapedVariables = 32

var sandboxVariables = []shapedVariable{{name: "HOME", shape: oneWord}, {name: "PWD", shape: directoryName}}

func (s *shapes) countChange(name string) {
	if s.changes == nil {
		s.changes = map[string]int{}
	}
	s.changes[name]++
}

// shapeOf returns the shape of the first of parts. The others are the rest of its word.
func (w *walker) shapeOf(parts []syntax.WordPart, q quoting) shape {
	if w.shapes.off {
		return unknownShape
	}
	var s shape
	switch part := parts[0].(type) {
	case *syntax.CmdSubst:
		s = w.outputShape(part)
	case *syntax.ParamExp:
		s = w.variableShape(part, parts[1:])
	}
	w.shapes.used = w.shapes.used || s != unknownShape
	if s == directoryName && q == unquoted {
		w.shapes.usedDirectory = true
		return plainWords
	}
	return s
}

func (w *walker) variableShape(p *syntax.ParamExp, rest []syntax.WordPart) shape {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil ||
		p.Short && mayExtendName(rest) {
		return unknownShape
	}
	for _, v := range w.shaped {
		if v.name == p.Param.Value {
			w.shapes.usedVariables = append(w.shapes.usedVariables, v)
			return v.shape
		}
	}
	return unknownShape
}

// mayExtendName reports whether bash may read the parts after $name as more of the name, as it does
// after brace expansion or a continued line.
func mayExtendName(rest []syntax.WordPart) bool {
	if len(rest) == 0 {
		return false
	}
	lit, ok := rest[0].(*syntax.Lit)
	return ok && (lit.Value == "" || lit.Value[0] == '\\' || isNameByte(lit.Value[0]))
}

// noteShape takes an assignment that is a command of its own, and so lasts.
func (w *walker) noteShape(a *syntax.Assign) {
	name := a.Name.Value
	if a.Value == nil || len(a.Value.Parts) != 1 || a.Append || a.Index != nil || len(w.shaped) == maxShapedVariables ||
		holdsShellText(name) || powerOf(name, computed) != harmless {
		return
	}
	parts := a.Value.Parts
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
		parts = quoted.Parts
	}
	s := w.shapeOf(parts, doubleQuoted)
	// An assignment can fail, which leaves the variable empty.
	if value := w.value(a.Value); s == digits || s == oneWord || !value.Computed && plainText.MatchString(value.Text) {
		s = plainWords
	}
	if s != unknownShape && !w.shapes.off {
		w.shaped = append(slices.Clip(w.shaped), shapedVariable{name, s, 1})
	}
}

// shapedWrongly reports whether the script may change what an expansion with a shape gives. A function
// can stand in for a program, a trap can print, and IFS can split a word before a dash.
func (w *walker) shapedWrongly() bool {
	s := &w.shapes
	if !s.used {
		return false
	}
	return w.anyDoubt != "" || len(w.found.Unknowns) > 0 || len(w.functions.bodies) > 0 || s.changes["IFS"] > 0 ||
		s.usedDirectory && len(w.visited) > 1 ||
		slices.ContainsFunc(s.usedVariables, func(v shapedVariable) bool { return s.changes[v.name] != v.assignments })
}
