package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// functions is what a script does with shell functions, anywhere in it.
type functions struct {
	declared, unset set
	// bodies are the stretches that run later than they are written: functions and traps.
	bodies [][2]mark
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
	w.later(func() { w.stmt(decl.Body) })
}

// later reads a body that may run at any time from now on, or never.
func (w *walker) later(body func()) {
	from, dirs := w.mark(), w.dirs
	body()
	w.functions.bodies = append(w.functions.bodies, [2]mark{from, w.mark()})
	w.adrift = w.adrift || w.moves != from.moves
	w.dirs = dirs
}

// noteDefinition takes a statement of the outermost list, where a definition is sure to take effect.
func (w *walker) noteDefinition(stmt *syntax.Stmt) {
	decl, ok := stmt.Cmd.(*syntax.FuncDecl)
	if !ok || decl.Name == nil || stmt.Background {
		return
	}
	// The parser counts the rest of a pipeline to the body.
	if _, chained := decl.Body.Cmd.(*syntax.BinaryCmd); !chained {
		w.defined.add(decl.Name.Value)
	}
}

func (w *walker) settleFunctions() {
	f := &w.functions
	for _, body := range f.bodies {
		w.distrustBetween(body[0], body[1], w.anyDoubt)
		if len(w.visited) > 1 {
			w.unmoorBetween(body[0], body[1])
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
			// Its body is judged where it stands.
			c.Exempt, c.Doubt = true, ""
		default:
			c.distrust("the command defines a function of that name")
			w.adrift = w.adrift || builtins[c.Name] != nil || wrappers[c.Name] != nil
		}
	}
}

func isKnown(name string) bool {
	return builtins[name] != nil || wrappers[name] != nil || program.Describe(name, nil) != program.Use{}
}
