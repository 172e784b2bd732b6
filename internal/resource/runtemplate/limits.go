package runtemplate

import (
	"maps"
	resyntax "regexp/syntax"
	"slices"
	"strings"
)

// Limits say what a parameter's value must keep to, for a form that asks for it.
type Limits struct {
	// Bounds has the value of each keyword that limits a length or a number, such as maxLength.
	Bounds  map[string]float64
	Pattern string
	// Example is a text that has the Format.
	Format, Example string
	// Word means that the value can hold no space, because of its format or of a field that it goes into.
	Word bool
	// OneLine means that the value can hold no line break.
	OneLine bool
}

// Limits returns the limits of one of the template's parameters.
func (t *Template) Limits(name string) Limits {
	p := t.parameters[name]
	l := Limits{Bounds: maps.Clone(p.bounds), Format: p.format, Example: formats[p.format].example}
	if p.pattern != nil {
		l.Pattern = p.pattern.String()
	}
	l.Word = p.format != "" || slices.ContainsFunc(t.blanks, func(b blank) bool { return b.grammar != nil && slices.Contains(b.keys, name) })
	l.OneLine = l.Word || refusesLineBreaks(l.Pattern)
	return l
}

func refusesLineBreaks(pattern string) bool {
	parsed, err := resyntax.Parse(pattern, resyntax.Perl)
	if err != nil || !strings.HasPrefix(pattern, "^") || !strings.HasSuffix(pattern, "$") {
		return false
	}
	program, err := resyntax.Compile(parsed.Simplify())
	return err == nil && !slices.ContainsFunc(program.Inst, func(i resyntax.Inst) bool { return i.MatchRune('\n') })
}
