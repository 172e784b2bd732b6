package shell

import (
	"math"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// A write to /tmp or to a file descriptor needs no rule, but a link can lead from either to a file that git reads at
// startup. Each command therefore has a position, startsBy. A write before that position may happen before the
// command starts.

var endOfScript = position{commands: math.MaxInt, targets: math.MaxInt}

// orderStatement sets startsBy for the commands of a statement, which begins at from.
func (w *walker) orderStatement(stmt *syntax.Stmt, from position) {
	_, chained := stmt.Cmd.(*syntax.BinaryCmd)
	switch {
	case stmt.Background:
		w.delayStart(from, endOfScript)
	case chained && len(stmt.Redirs) == 0: // each part has been handled as a statement
	case calls(stmt, "git") && len(w.found.Commands) == from.commands+1:
		w.delayStart(from, from) // git writes to its own redirects only after it has started
	default: // it may run later, or more than once
		w.delayStart(from, endOfScript)
	}
}

// orderPipeline sets startsBy for a pipeline, whose stages run concurrently. The second stage begins at rest.
func (w *walker) orderPipeline(links []*syntax.BinaryCmd, from, rest position) {
	hasOwnInput := func(link *syntax.BinaryCmd) bool {
		return !calls(link.Y, "tee") || slices.ContainsFunc(link.Y.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.RdrOut })
	}
	if len(w.found.Commands) != rest.commands+len(links) || slices.ContainsFunc(links, hasOwnInput) {
		w.delayStart(from, w.position())
	}
}

func calls(stmt *syntax.Stmt, name string) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == name
}

func (w *walker) delayStart(from, until position) {
	for i := from.commands; i < len(w.found.Commands); i++ {
		m := &w.found.Commands[i].startsBy
		m.commands, m.targets = max(m.commands, until.commands), max(m.targets, until.targets)
	}
}

// toOrdinaryPath rewrites /tmp and the standard streams to ordinary paths, to find commands that are harmless only because
// they write there.
var toOrdinaryPath = strings.NewReplacer(tmpDir, "/other", "/dev/std", "/other/")

func (c *Command) writesOnlyTmp() bool {
	other := Command{Name: c.Name, Args: make([]program.Arg, len(c.OwnArgs()))}
	for i, arg := range c.OwnArgs() {
		arg.Text = toOrdinaryPath.Replace(arg.Text)
		other.Args[i] = arg
	}
	return !c.mayRewriteGit() && other.mayRewriteGit()
}
