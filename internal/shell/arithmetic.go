package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/shell/program"
)

// Arithmetic evaluates the value of a variable as an expression in its turn, and a subscript in that
// value may hold a command substitution. So arithmetic is known only as far as it works on numbers.
const evaluatesText = "bash evaluates text here, which can run commands; use only numbers"

func (w *walker) arithmetic(expr syntax.ArithmExpr) {
	if expr == nil || !w.descend() {
		return
	}
	defer w.ascend()
	// A long sum is a deep tree, so the left side is followed in a loop.
	for {
		switch e := expr.(type) {
		case *syntax.BinaryArithm:
			if isAssignment(e.Op) {
				w.setNumber(e.X)
			}
			w.arithmetic(e.Y)
			expr = e.X
		case *syntax.UnaryArithm:
			if e.Op == syntax.Inc || e.Op == syntax.Dec {
				w.setNumber(e.X)
			}
			expr = e.X
		case *syntax.ParenArithm:
			w.arithmetic(e.X)
			return
		case *syntax.Word:
			w.expand(e, doubleQuoted)
			w.evaluate(e)
			return
		default:
			return
		}
	}
}

func isAssignment(op syntax.BinAritOperator) bool {
	return strings.HasSuffix(op.String(), "=") && !slices.Contains([]syntax.BinAritOperator{syntax.Eql, syntax.Neq, syntax.Leq, syntax.Geq}, op)
}

func (w *walker) setNumber(target syntax.ArithmExpr) {
	word, ok := target.(*syntax.Word)
	if !ok {
		return
	}
	if element, ok := word.Parts[0].(*syntax.ParamExp); ok && element.Param != nil {
		w.set(element.Param.Value, computed)
	} else {
		w.set(word.Lit(), computed)
	}
}

// evaluate takes a word whose value bash evaluates as arithmetic.
func (w *walker) evaluate(word *syntax.Word) {
	c := contentOf(word)
	if c.text {
		w.unknown(evaluatesText)
	}
	for _, name := range c.variables {
		w.evaluateVariable(name)
		if c.assigns {
			w.set(name, computed)
		}
	}
}

// evaluateText takes a literal expression.
func (w *walker) evaluateText(expression string) {
	w.evaluate(&syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: expression}}})
}

// content is what a value would bring into arithmetic.
type content struct {
	// text says that it may be anything.
	text bool
	// assigns says that it may assign to its variables.
	assigns bool
	// variables are those that it names or holds the value of.
	variables []string
}

var anyText = content{text: true}

func contentOf(word *syntax.Word) content {
	var c content
	if word != nil {
		c.addParts(word.Parts, 0)
	}
	return c
}

func contentOfArg(arg program.Arg) content {
	c := content{text: arg.Computed}
	c.addLiteral(arg.Text)
	return c
}

func (c *content) addParts(parts []syntax.WordPart, depth int) {
	if depth > MaxDepth {
		c.text = true
		return
	}
	before := len(c.variables)
	named := false
	for _, part := range parts {
		// Pieces that are joined may spell a name that none of them holds.
		c.text = c.text || named
		switch part := part.(type) {
		case *syntax.Lit:
			c.text = c.text || strings.ContainsAny(part.Value, "*?") && depth == 0
			named = c.addLiteral(part.Value)
		case *syntax.SglQuoted:
			named = c.addLiteral(part.Value)
		case *syntax.DblQuoted:
			c.addParts(part.Parts, depth+1)
			named = len(c.variables) > before
		case *syntax.ParamExp:
			c.addParameter(part, depth)
		case *syntax.CmdSubst:
			c.text = c.text || !printsNumbers(part)
		case *syntax.ArithmExp:
		default:
			c.text = true
		}
	}
}

// addLiteral reports whether s ends in a name.
func (c *content) addLiteral(s string) (named bool) {
	c.text = c.text || strings.ContainsAny(s, "$`\\~") || strings.Contains(s, "{") && strings.ContainsFunc(s, isLetter)
	c.assigns = c.assigns || strings.Contains(s, "=") || strings.Contains(s, "++") || strings.Contains(s, "--")
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return r > 127 || !isNameByte(byte(r)) }) {
		if named = isLetter(rune(word[0])); named {
			c.variables = append(c.variables, word)
		}
	}
	return named && isNameByte(s[len(s)-1])
}

func (c *content) addParameter(p *syntax.ParamExp, depth int) {
	switch {
	case p.Length:
	case p.Excl && isWholeArray(p.Index):
	case p.Param == nil || p.Excl || p.Repl != nil:
		c.text = true
	default:
		c.variables = append(c.variables, p.Param.Value)
		if p.Exp != nil && p.Exp.Word != nil {
			c.addParts(p.Exp.Word.Parts, depth+1)
		}
	}
}

func isLetter(r rune) bool { return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func isNameByte(b byte) bool { return isLetter(rune(b)) || '0' <= b && b <= '9' }

// printsNumbers recognizes the everyday ways to count something.
func printsNumbers(subst *syntax.CmdSubst) bool {
	if len(subst.Stmts) != 1 {
		return false
	}
	stmt := subst.Stmts[0]
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		stmt = pipe.Y
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.DplOut }) {
		return false
	}
	args := call.Args[1:]
	all := func(allowed ...string) bool {
		return !slices.ContainsFunc(args, func(arg *syntax.Word) bool { return !slices.Contains(allowed, arg.Lit()) })
	}
	switch call.Args[0].Lit() {
	case "wc", "nproc":
		return all("-l", "-c", "-w", "-m", "--all")
	case "date":
		return len(args) > 0 && all("+%s", "+%s%N", "+%Y", "+%m", "+%d", "+%H", "+%M", "+%S", "+%j")
	case "grep":
		return (len(args) == 2 || len(args) == 3) && args[0].Lit() == "-c"
	case "seq":
		return !slices.ContainsFunc(args, func(arg *syntax.Word) bool { return strings.HasPrefix(arg.Lit(), "-") })
	}
	return false
}

func (w *walker) letClause(clause *syntax.LetClause) {
	w.part = w.sourceOf(clause)
	// To bash these are redirects and separators, and to the parser operators.
	for _, expr := range clause.Exprs {
		if _, word := expr.(*syntax.Word); !word && strings.ContainsAny(w.sourceOf(expr), "<>|&") {
			w.unknown(readDifferently)
		}
		w.arithmetic(expr)
	}
	w.invoke([]program.Arg{{Text: "let"}}, byShell)
}

func (w *walker) testClause(clause *syntax.TestClause) {
	w.part = w.sourceOf(clause)
	if strings.ContainsAny(w.part, "|&>\n") {
		w.bashOnly()
	}
	w.test(clause.X)
}

func (w *walker) test(expr syntax.TestExpr) {
	if !w.descend() {
		return
	}
	defer w.ascend()
	switch e := expr.(type) {
	case *syntax.Word:
		w.expand(e, unquoted)
	case *syntax.ParenTest:
		w.test(e.X)
	case *syntax.UnaryTest:
		w.test(e.X)
		if word, ok := e.X.(*syntax.Word); ok && e.Op == syntax.TsVarSet {
			// A subscript looks like a pattern, which it is not here.
			if name := word.Lit(); name != "" {
				w.lookUp(program.Arg{Text: name})
			} else {
				w.lookUp(w.value(word))
			}
		}
	case *syntax.BinaryTest:
		for _, side := range []syntax.TestExpr{e.X, e.Y} {
			w.test(side)
			if word, ok := side.(*syntax.Word); ok && comparesNumbers(e.Op) {
				w.evaluate(word)
			}
		}
	}
}

func comparesNumbers(op syntax.BinTestOperator) bool {
	return slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}, op)
}
