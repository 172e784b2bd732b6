package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// shapes records the assumptions behind the shapes that were given to expansions. Only the whole script shows
// whether they hold. If they do not, Analyze starts again with off set.
type shapes struct {
	off, used bool
	// usedDirectory is set if an unquoted directory was assumed to be the workspace, whose path has no spaces.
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
	// assignments is how many statements of the script may set the variable: one, or none if the sandbox sets it.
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

// shapeOf returns the shape of parts[0]. The other parts are the rest of the same word.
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

// noteShape records the shape of a standalone assignment. Unlike an assignment before a command, its value persists.
func (w *walker) noteShape(a *syntax.Assign) {
	name := a.Name.Value
	if a.Value == nil || len(a.Value.Parts) != 1 || a.Append || a.Index != nil || len(w.shaped) == maxShapedVariables ||
		holdsShellText(name) || effectOfSetting(name, computed) != harmless {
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

// shapesInvalid reports whether the script may invalidate a shape that was used. A function can shadow a program, a
// trap can print, and IFS can split a word before a dash.
func (w *walker) shapesInvalid() bool {
	s := &w.shapes
	if !s.used {
		return false
	}
	return w.anyDoubt != "" || len(w.found.Unknowns) > 0 || len(w.functions.bodies) > 0 || s.changes["IFS"] > 0 ||
		s.usedDirectory && len(w.visited) > 1 ||
		slices.ContainsFunc(s.usedVariables, func(v shapedVariable) bool { return s.changes[v.name] != v.assignments })
}
