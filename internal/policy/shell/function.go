package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// functions records what a script does with shell functions.
type functions struct {
	declared, unset set
	// bodies are the ranges of the script that run later than they are written: functions and traps.
	bodies [][2]position
}

// set is a set of names whose zero value is ready for use.
type set map[string]bool

func (s *set) add(name string) {
	if *s == nil {
		*s = set{}
	}
	(*s)[name] = true
}

func (w *walker) function(decl *syntax.FuncDecl) {
	if decl.Name != nil {
		w.functions.declared.add(decl.Name.Value)
	}
	w.deferredBody(func() { w.stmt(decl.Body) })
}

// deferredBody analyses a body that may run at any later time, or never.
func (w *walker) deferredBody(body func()) {
	from, dirs := w.position(), w.dirs
	body()
	w.functions.bodies = append(w.functions.bodies, [2]position{from, w.position()})
	w.dirMayChange = w.dirMayChange || w.moves != from.moves
	w.dirs = dirs
}

// noteDefinition records a function that a top-level statement defines. Only there is a definition sure to take
// effect.
func (w *walker) noteDefinition(stmt *syntax.Stmt) {
	decl, ok := stmt.Cmd.(*syntax.FuncDecl)
	if !ok || decl.Name == nil || stmt.Background {
		return
	}
	// The parser makes the rest of a pipeline part of the body.
	if _, chained := decl.Body.Cmd.(*syntax.BinaryCmd); !chained {
		w.defined.add(decl.Name.Value)
	}
}

func (w *walker) finishFunctions() {
	f := &w.functions
	for _, body := range f.bodies {
		w.addDoubtBetween(body[0], body[1], w.anyDoubt)
		if len(w.visited) > 1 {
			w.forgetDirsBetween(body[0], body[1])
		}
	}
	if len(f.declared) == 0 {
		return
	}
	for i := range w.found.Commands {
		c := &w.found.Commands[i]
		switch {
		case !c.byShell || !f.declared[c.Name]:
		case c.defined && !f.unset[c.Name] && !isKnown(c.Name):
			// The function's body is judged where it is defined.
			c.Exempt, c.Doubt = true, ""
		default:
			c.addDoubt("the command defines a function of that name")
			w.dirMayChange = w.dirMayChange || builtins[c.Name] != nil || wrappers[c.Name] != nil
		}
	}
}

func isKnown(name string) bool {
	return builtins[name] != nil || wrappers[name] != nil || program.Describe(name, nil) != program.Use{}
}
