package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is the quoting context of a word.
type quoting int

const (
	unquoted quoting = iota
	doubleQuoted
	inDocument
)

// expand finds what expanding a word would run or assign.
func (w *walker) expand(word *syntax.Word, q quoting) {
	if word != nil {
		w.expandParts(word.Parts, q)
	}
}

func (w *walker) expandParts(parts []syntax.WordPart, q quoting) {
	w.checkParts(parts, q)
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
		case *syntax.SglQuoted:
			w.singleQuoted(part, q)
		case *syntax.DblQuoted:
			w.expandParts(part.Parts, doubleQuoted)
		case *syntax.ParamExp:
			w.parameter(part, q)
		case *syntax.CmdSubst:
			w.substitution(part, q)
		case *syntax.ProcSubst:
			w.substitute(part.Stmts)
		case *syntax.ArithmExp:
			if part.Bracket {
				w.bashOnly()
			}
			w.arithmetic(part.X)
		case *syntax.ExtGlob:
			// The parser only counts its parentheses, even the quoted ones.
			if pattern := part.Pattern.Value; strings.ContainsAny(pattern, "`<>'\"\\$") {
				w.unknown(readDifferently)
				w.expandText(pattern)
			}
		default:
			w.unknown(readDifferently)
		}
	}
}

// checkParts looks for an expansion in what the parser took for plain text. That happens with a dollar sign before a
// line continuation, and with text that brace expansion has joined.
func (w *walker) checkParts(parts []syntax.WordPart, q quoting) {
	for i, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			continue
		}
		next := parts[i+1:]
		if q == unquoted && (lit.Value == "`" || lit.Value == `\` && len(next) > 0 || hasProcessSubstitution(lit.Value)) ||
			endsInDollar(lit.Value) && beginsExpansion(next, q) {
			w.unknown(readDifferently)
		}
	}
}

func hasProcessSubstitution(s string) bool {
	return strings.Contains(s, "<(") || strings.Contains(s, ">(")
}

func endsInDollar(s string) bool {
	before, found := strings.CutSuffix(s, "$")
	return found && (len(before)-len(strings.TrimRight(before, `\`)))%2 == 0
}

// beginsExpansion reports whether a dollar sign before parts would start an expansion.
func beginsExpansion(parts []syntax.WordPart, q quoting) bool {
	for _, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			return q == unquoted
		}
		if s := lit.Value; s != "" {
			return isNameByte(s[0]) || strings.IndexByte("({[@*", s[0]) >= 0
		}
	}
	return false
}

func (w *walker) singleQuoted(part *syntax.SglQuoted, q quoting) {
	if part.Dollar && strings.Contains(part.Value, `\'`) {
		w.bashOnly()
	}
	// In "${x:-'...'}" the single quotes are plain characters.
	if q == unquoted {
		return
	}
	if part.Dollar && strings.Contains(part.Value, `\`) && !isSpacing(part.Value) || w.posix && strings.ContainsAny(part.Value, `}"`) {
		w.unknown(readDifferently)
	}
	w.expandText(part.Value)
}

func isSpacing(escape string) bool { return escape == `\n` || escape == `\t` || escape == `\r` }

// expandText finds the expansions in text that the parser took for data, but that bash expands.
func (w *walker) expandText(source string) {
	if !strings.ContainsAny(source, "$`") {
		return
	}
	if !w.descend() {
		return
	}
	defer w.ascend()
	if !w.spend(len(source)) {
		w.unknown("it holds too much text that bash expands twice; split it up")
		return
	}
	tokens, _ := countTokens(source, MaxTokens)
	if !w.spendWords(tokens) {
		return
	}
	word, err := parseDocument(source)
	if err != nil {
		w.unknown(readDifferently)
		return
	}
	outer := w.source
	w.source = source
	w.expand(word, inDocument)
	w.source = outer
}

func (w *walker) substitute(stmts []*syntax.Stmt) {
	outer := w.scope
	w.substituted = true
	w.list(stmts)
	w.scope = outer
}

func (w *walker) substitution(subst *syntax.CmdSubst, q quoting) {
	switch {
	case subst.Backquotes:
		w.backquoted(subst, q)
	case subst.TempFile || subst.ReplyVar:
		// ${ list; } runs in the current shell, in the versions of bash that support it.
		before := w.dirs
		w.list(subst.Stmts)
		w.dirs = w.dirs.union(before)
	default:
		w.substitute(subst.Stmts)
	}
}

// backquoted analyses `...` as bash does: up to the first unescaped backquote, even inside quotes, and with one layer
// of backslashes removed.
func (w *walker) backquoted(subst *syntax.CmdSubst, q quoting) {
	from := min(int(subst.Left.Offset())+1, len(w.source))
	end := from
	for ; end < len(w.source) && w.source[end] != '`'; end++ {
		if w.source[end] == '\\' {
			end++
		}
	}
	if end != int(subst.Right.Offset()) {
		w.unknown(readDifferently)
	}
	escapable := "$`\\"
	if q == doubleQuoted {
		escapable += `"`
	}
	outer := w.scope
	w.script(unescape(w.source[from:min(end, len(w.source))], escapable), w.posix)
	w.scope = outer
}

func (w *walker) parameter(p *syntax.ParamExp, q quoting) {
	if p.Param == nil {
		w.unknown(readDifferently)
		return
	}
	if p.Short && p.Index == nil {
		return
	}
	if !w.descend() {
		return
	}
	defer w.ascend()
	name := p.Param.Value
	if !isWholeArray(p.Index) {
		w.arithmetic(p.Index)
		if p.Excl && p.Names == 0 {
			// The value is taken for a name, whose subscript is evaluated.
			w.evaluateVariable(name)
		}
	}
	if p.Slice != nil {
		w.arithmetic(p.Slice.Offset)
		w.arithmetic(p.Slice.Length)
	}
	if p.Repl != nil {
		w.expand(p.Repl.Orig, q)
		w.expand(p.Repl.With, q)
		w.checkPattern(p.Repl.Orig)
		w.checkPattern(p.Repl.With)
	}
	if p.Exp == nil {
		return
	}
	w.expand(p.Exp.Word, q)
	switch p.Exp.Op {
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		w.variables.addContent(name, contentOf(p.Exp.Word))
		w.set(name, computed)
	case syntax.OtherParamOps:
		if p.Exp.Word == nil || p.Exp.Word.Lit() == "P" {
			w.unknown("@P runs the commands in a variable's value")
		}
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
	default:
		w.checkPattern(p.Exp.Word)
	}
}

// checkPattern checks a pattern in ${...}, which bash expands as if unquoted even inside double quotes.
func (w *walker) checkPattern(word *syntax.Word) {
	if word != nil {
		w.checkParts(word.Parts, unquoted)
	}
}

func isWholeArray(index syntax.ArithmExpr) bool {
	word, ok := index.(*syntax.Word)
	return ok && (word.Lit() == "@" || word.Lit() == "*")
}
