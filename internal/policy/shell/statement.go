package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

func (w *walker) list(stmts []*syntax.Stmt) outcome {
	result, shaped := w.sameDirs(), w.shaped
	for _, stmt := range stmts {
		result = w.stmt(stmt)
		w.dirs = result.either()
	}
	// The code after the list may run without the list's assignments.
	w.shaped = shaped
	return result
}

func (w *walker) stmt(stmt *syntax.Stmt) outcome {
	if stmt == nil {
		return w.sameDirs()
	}
	if !w.descend() {
		return w.sameDirs()
	}
	outer, part, from := w.scope, w.part, w.position()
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
		result = w.sameDirs()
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
	return w.sameDirs()
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// chain analyses a pipeline, or a list of && and ||. It loops and does not recurse, because the tree is as deep as
// the chain is long.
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
	w.found.Commands = slices.Grow(w.found.Commands, len(links)+1)
	if isPipe(last) {
		from := w.position()
		w.subshell(first)
		rest := w.position()
		for _, link := range slices.Backward(links) {
			w.subshell(link.Y)
		}
		w.orderPipeline(links, from, rest)
		return w.sameDirs()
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
	return result.or(w.sameDirs())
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

// loop analyses a loop's body. A change that the body makes also applies to its earlier commands, in the next
// iteration.
func (w *walker) loop(body func()) {
	from, doubt, before := w.position(), w.doubt, w.dirs
	body()
	w.dirs = before
	if w.doubt != doubt {
		w.addDoubtBetween(from, w.position(), w.doubt)
	}
	if w.moves != from.moves {
		w.forgetDirsBetween(from, w.position())
		w.dirs = w.visited.union(unknownDir)
	}
}

func (w *walker) forLoop(clause *syntax.ForClause) {
	w.part = w.between(clause.ForPos, clause.DoPos)
	switch loop := clause.Loop.(type) {
	case *syntax.WordIter:
		name := loop.Name.Value
		overFiles := !w.loops.off && !clause.Select && len(loop.Items) > 0 && !holdsShellText(name) && effectOfSetting(name, computed) == harmless
		for _, item := range loop.Items {
			for _, arg := range w.fields(nil, item) {
				overFiles = overFiles && isFilePattern(arg)
			}
			w.variables.addContent(name, contentOf(item))
		}
		if !loop.InPos.IsValid() {
			w.variables.addContent(name, anyText)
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
		return w.sameDirs()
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
