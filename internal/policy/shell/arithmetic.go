package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// In arithmetic, bash evaluates the value of a variable as a further expression, and a subscript in that value can
// run a command substitution. Arithmetic can therefore be analysed only while all of its operands are numbers.
const evaluatesText = "bash evaluates text here, which can run commands; use only numbers"

func (w *walker) arithmetic(expr syntax.ArithmExpr) {
	if expr == nil {
		return
	}
	if !w.descend() {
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
			w.arithmetic(e.X)
			return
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

// evaluate analyses a word whose value bash evaluates as arithmetic.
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

// evaluateText analyses a literal arithmetic expression.
func (w *walker) evaluateText(expression string) {
	w.evaluate(&syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: expression}}})
}

func (w *walker) letClause(clause *syntax.LetClause) {
	w.part = w.sourceOf(clause)
	// Bash reads these characters as redirects and separators, but the parser reads them as operators.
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
			// w.value would mistake a subscript for a glob.
			if name := word.Lit(); name != "" {
				w.variableName(program.Arg{Text: name})
			} else {
				w.variableName(w.value(word))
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
