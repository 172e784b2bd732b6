package shell

import (
	"math"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// Writing to /tmp or a descriptor is free, but either can lead to a file that git reads when it starts.
// So each git command has a mark, before which such a write may come in time to change what it executes.

var never = mark{commands: math.MaxInt, targets: math.MaxInt}

// orderStatement gives their marks to the commands of a statement, which has been read since from.
func (w *walker) orderStatement(stmt *syntax.Stmt, from mark) {
	_, chained := stmt.Cmd.(*syntax.BinaryCmd)
	switch {
	case stmt.Background:
		w.exposeUntil(from, never)
	case chained && len(stmt.Redirs) == 0: // its parts have theirs
	case calls(stmt, "git") && len(w.found.Commands) == from.commands+1:
		w.exposeUntil(from, from) // its own redirects get nothing before it has started
	default: // it may run later, or more than once
		w.exposeUntil(from, never)
	}
}

// orderPipeline does so for a pipeline, whose stages run at the same time. Those after the first were read since rest.
func (w *walker) orderPipeline(links []*syntax.BinaryCmd, from, rest mark) {
	hasOwnInput := func(link *syntax.BinaryCmd) bool {
		return !calls(link.Y, "tee") || slices.ContainsFunc(link.Y.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.RdrOut })
	}
	if len(w.found.Commands) != rest.commands+len(links) || slices.ContainsFunc(links, hasOwnInput) {
		w.exposeUntil(from, w.mark())
	}
}

func calls(stmt *syntax.Stmt, name string) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == name
}

func (w *walker) exposeUntil(from, until mark) {
	for i := from.commands; i < len(w.found.Commands); i++ {
		m := &w.found.Commands[i].exposed
		m.commands, m.targets = max(m.commands, until.commands), max(m.targets, until.targets)
	}
}

// unfree turns the paths at which writing is free into others.
var unfree = strings.NewReplacer(scratch, "/other", "/dev/std", "/other/")

func (c *Command) writesFreely() bool {
	other := Command{Name: c.Name, Args: make([]program.Arg, len(c.OwnArgs()))}
	for i, arg := range c.OwnArgs() {
		arg.Text = unfree.Replace(arg.Text)
		other.Args[i] = arg
	}
	return !c.mayRewriteGit() && other.mayRewriteGit()
}
