package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

func (w *walker) list(stmts []*syntax.Stmt) outcome {
	result, shaped := w.stay(), w.shaped
	for _, stmt := range stmts {
		result = w.stmt(stmt)
		w.dirs = result.either()
	}
	// What follows may run without the list's assignments.
	w.shaped = shaped
	return result
}

func (w *walker) stmt(stmt *syntax.Stmt) outcome {
	if stmt == nil || !w.descend() {
		return w.stay()
	}
	outer, part, from := w.scope, w.part, w.mark()
	for _, redirect := range stmt.Redirs {
		w.redirect(stmt, redirect)
	}
	result := w.command(stmt.Cmd)
	if len(stmt.Redirs) > 0 {
		// A redirect that fails keeps the command from running.
		result.failed = result.failed.union(outer.dirs)
	}
	if stmt.Negated {
		result.ok, result.failed = result.failed, result.ok
	}
	if stmt.Background {
		w.scope = outer
		result = w.stay()
	}
	w.orderStatement(stmt, from)
	w.part = part
	w.ascend()
	return result
}

func (w *walker) command(command syntax.Command) outcome {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.call(c, nil)
	case *syntax.BinaryCmd:
		return w.chain(c)
	case *syntax.Block:
		return w.list(c.Stmts)
	case *syntax.Subshell:
		w.subshell(c.Stmts...)
	case *syntax.IfClause:
		return w.branches(c)
	case *syntax.CaseClause:
		w.cases(c)
	case *syntax.WhileClause:
		w.loop(func() {
			w.list(c.Cond)
			w.list(c.Do)
		})
	case *syntax.ForClause:
		w.forLoop(c)
	case *syntax.FuncDecl:
		w.function(c)
	case *syntax.TimeClause:
		return w.timed(c)
	case *syntax.CoprocClause:
		w.coprocess(c)
	case *syntax.DeclClause:
		w.declaration(c)
	case *syntax.TestClause:
		w.testClause(c)
	case *syntax.LetClause:
		w.letClause(c)
	case *syntax.ArithmCmd:
		w.part = w.sourceOf(c)
		w.bashOnly()
		w.arithmetic(c.X)
	default:
		w.unknown(readDifferently)
	}
	return w.stay()
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// chain reads a pipeline, or a list of && and ||. Its tree is as deep as it is long, so this is a loop.
func (w *walker) chain(last *syntax.BinaryCmd) outcome {
	links := append(make([]*syntax.BinaryCmd, 0, 8), last)
	first := last.X
	for {
		link, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(link) != isPipe(last) || first.Negated || len(first.Redirs) > 0 {
			break
		}
		links, first = append(links, link), link.X
	}
	if isPipe(last) {
		from := w.mark()
		w.subshell(first)
		rest := w.mark()
		for _, link := range slices.Backward(links) {
			w.subshell(link.Y)
		}
		w.orderPipeline(links, from, rest)
		return w.stay()
	}
	result := w.stmt(first)
	shaped := w.shaped
	for _, link := range slices.Backward(links) {
		if link.Op == syntax.AndStmt {
			w.dirs = result.ok
			result = w.stmt(link.Y).or(outcome{failed: result.failed})
		} else {
			w.dirs, w.shaped = result.failed, shaped
			result = w.stmt(link.Y).or(outcome{ok: result.ok})
			w.shaped = shaped
		}
	}
	// Only the first command is sure to run.
	w.shaped = shaped
	return result
}

func (w *walker) branches(clause *syntax.IfClause) outcome {
	var result outcome
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 {
			return result.or(w.list(clause.Then))
		}
		condition := w.list(clause.Cond)
		w.dirs = condition.ok
		result = result.or(w.list(clause.Then))
		w.dirs = condition.failed
	}
	return result.or(w.stay())
}

func (w *walker) cases(clause *syntax.CaseClause) {
	w.part = w.between(clause.Case, clause.Esac)
	w.expand(clause.Word, unquoted)
	before, after := w.dirs, w.dirs
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			w.expand(pattern, unquoted)
		}
		w.list(item.Stmts)
		after = after.union(w.dirs)
		if item.Op != syntax.Break {
			before = before.union(w.dirs)
		}
		w.dirs = before
	}
	w.dirs = after
}

// loop reads a body whose changes reach its own beginning.
func (w *walker) loop(body func()) {
	from, doubt, before := w.mark(), w.doubt, w.dirs
	body()
	w.dirs = before
	if w.doubt != doubt {
		w.distrustBetween(from, w.mark(), w.doubt)
	}
	if w.moves != from.moves {
		w.unmoorBetween(from, w.mark())
		w.dirs = w.visited.union(anywhere)
	}
}

func (w *walker) forLoop(clause *syntax.ForClause) {
	w.part = w.between(clause.ForPos, clause.DoPos)
	switch loop := clause.Loop.(type) {
	case *syntax.WordIter:
		name := loop.Name.Value
		overFiles := !w.loops.off && !clause.Select && len(loop.Items) > 0 && !holdsShellText(name) && powerOf(name, computed) == harmless
		for _, item := range loop.Items {
			for _, arg := range w.fields(nil, item) {
				overFiles = overFiles && isFilePattern(arg)
			}
			w.variables.hold(name, contentOf(item))
		}
		if !loop.InPos.IsValid() {
			w.variables.hold(name, anyText)
		}
		if overFiles {
			w.shapes.countChange(name)
			outer := w.fileVariables
			w.fileVariables = append(w.fileVariables, name)
			defer func() { w.fileVariables = outer }()
		} else {
			w.set(name, computed)
		}
	case *syntax.CStyleLoop:
		w.arithmetic(loop.Init)
		w.arithmetic(loop.Cond)
		w.arithmetic(loop.Post)
	}
	w.loop(func() { w.list(clause.Do) })
}

func (w *walker) timed(clause *syntax.TimeClause) outcome {
	if clause.Stmt == nil {
		return w.stay()
	}
	// The parser knows only -p, and takes any other option for the program.
	first := clause.Stmt
	for link, ok := first.Cmd.(*syntax.BinaryCmd); ok; link, ok = first.Cmd.(*syntax.BinaryCmd) {
		first = link.X
	}
	if call, ok := first.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && strings.HasPrefix(call.Args[0].Lit(), "-") {
		first.Cmd = nil
		w.call(call, []program.Arg{{Text: "time"}})
		if call.Args[0].Lit() == "--" {
			w.unknown(readDifferently)
		}
	} else {
		w.found.Commands = append(w.found.Commands, Command{Name: "time", Source: w.sourceOf(clause), Exempt: true})
	}
	return w.stmt(clause.Stmt)
}

func (w *walker) coprocess(clause *syntax.CoprocClause) {
	w.part = w.sourceOf(clause)
	// The parser guesses whether the first word is the coprocess's name, a program or an assignment.
	_, grouped := clause.Stmt.Cmd.(*syntax.Block)
	call, simple := clause.Stmt.Cmd.(*syntax.CallExpr)
	if !grouped && clause.Name != nil || simple && (len(call.Assigns) > 0 || strings.Contains(w.sourceOf(call.Args[0]), "=")) {
		w.unknown(readDifferently)
	}
	if clause.Name != nil {
		w.setNamed(w.word(clause.Name))
	}
	w.subshell(clause.Stmt)
}
