package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// content describes what a value would contribute if bash evaluated it as arithmetic.
type content struct {
	// text is set if the value may be arbitrary text.
	text bool
	// assigns is set if the value may assign to its variables.
	assigns bool
	// variables are the variables that the value names or expands.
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
		// Adjacent parts may join into a variable name that no single part contains.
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
			c.addOutput(part, depth)
		case *syntax.ArithmExp:
		default:
			c.text = true
		}
	}
}

// addLiteral adds literal text, and reports whether the text ends in a variable name.
func (c *content) addLiteral(s string) (named bool) {
	c.text = c.text || strings.ContainsAny(s, "$`\\~") || strings.Contains(s, "{") && strings.ContainsFunc(s, isLetter)
	c.assigns = c.assigns || strings.Contains(s, "=") || strings.Contains(s, "++") || strings.Contains(s, "--")
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return r > 127 || !isNameByte(byte(r)) }) {
		named = isLetter(rune(word[0]))
		if named {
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

// addOutput adds the output of a command substitution. A few common counting commands print only numbers. Any other
// command may print any text.
func (c *content) addOutput(subst *syntax.CmdSubst, depth int) {
	name, args := lastCall(subst)
	all := func(allowed ...string) bool {
		return !slices.ContainsFunc(args, func(arg *syntax.Word) bool { return !slices.Contains(allowed, arg.Lit()) })
	}
	switch {
	case (name == "wc" || name == "nproc") && all("-l", "-c", "-w", "-m", "--all"):
	case name == "date" && len(args) > 0 && all("+%s", "+%s%N", "+%Y", "+%m", "+%d", "+%H", "+%M", "+%S", "+%j"):
	case name == "grep" && len(args) > 1 && args[0].Lit() == "-c" && len(args) <= 3 && !slices.ContainsFunc(args[1:], mayAddNames):
	case name == "seq":
		for _, arg := range args {
			c.addParts(arg.Parts, depth+1)
		}
	default:
		c.text = true
	}
}

// mayAddNames reports whether a word may make grep print the names of files: an option, or several files.
func mayAddNames(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit:
			return !isPlain(part.Value) || strings.HasPrefix(part.Value, "-")
		case *syntax.SglQuoted, *syntax.DblQuoted:
			return false
		}
		return true
	})
}

// lastCall returns the command that writes all the output of a substitution, if there is one.
func lastCall(subst *syntax.CmdSubst) (name string, args []*syntax.Word) {
	if len(subst.Stmts) != 1 {
		return "", nil
	}
	stmt := subst.Stmts[0]
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		stmt = pipe.Y
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.DplOut }) {
		return "", nil
	}
	return call.Args[0].Lit(), call.Args[1:]
}
