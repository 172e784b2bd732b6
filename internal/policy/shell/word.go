package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

var (
	// computed is exactly one word, with an unknown value.
	computed = program.Arg{Computed: true}
	// anyWords is any number of words with unknown values.
	anyWords = program.Arg{Computed: true, Splits: true}
)

// mayBeOption reports whether a computed word may begin with a dash.
func mayBeOption(arg program.Arg) bool {
	return arg.Computed && (arg.Text == "" || arg.Text[0] == '-')
}

// fields analyses a word of a command, and appends the arguments that it becomes.
func (w *walker) fields(args []program.Arg, word *syntax.Word) []program.Arg {
	arg := w.word(word)
	if arg.Splits {
		if words, ok := w.braces(word); ok {
			for _, expanded := range words {
				w.checkParts(expanded.Parts, unquoted)
				if arg := w.value(expanded); arg != (program.Arg{}) || hasQuotes(expanded) {
					args = append(args, arg)
				}
			}
			return args
		}
	}
	return append(args, arg)
}

// word analyses a word, and returns what is known of its value.
func (w *walker) word(word *syntax.Word) program.Arg {
	if lit, ok := word.Parts[0].(*syntax.Lit); ok && len(word.Parts) == 1 && !w.hasReturns && isPlain(lit.Value) {
		return program.Arg{Text: lit.Value}
	}
	if w.isFileVariable(word) {
		return program.Arg{Computed: true, Glob: true}
	}
	w.expand(word, unquoted)
	return w.value(word)
}

var special = [256]bool{'\\': true, '*': true, '?': true, '[': true, '{': true, '~': true, '(': true, '$': true, '`': true}

func isPlain(s string) bool {
	for i := range len(s) {
		if special[s[i]] {
			return false
		}
	}
	return true
}

func hasQuotes(word *syntax.Word) bool {
	for _, part := range word.Parts {
		if _, ok := part.(*syntax.Lit); !ok {
			return true
		}
	}
	return false
}

// maxBraceWords is how many words one brace expansion may give. A longer one counts as computed.
const maxBraceWords = 1024

// braces returns the result of brace expansion. It reports false if the word has no braces, or would give too many
// words.
func (w *walker) braces(word *syntax.Word) ([]*syntax.Word, bool) {
	source := w.sourceOf(word)
	split := *word
	if n := strings.Count(source, "{"); n == 0 || n > MaxDepth || !syntax.SplitBraces(&split) {
		return nil, false
	}
	var words []*syntax.Word
	for expanded, err := range expand.BracesSeq(nil, &split) {
		w.braceWords++
		withinLimits := err == nil && len(words) < maxBraceWords && w.braceWords <= MaxTokens/2
		if withinLimits {
			withinLimits = w.spendSpare(len(source))
		}
		if !withinLimits {
			if strings.ContainsAny(source, "$'\"\\") {
				w.unknown("its braces make too many words; write them out or use a loop")
			}
			return nil, false
		}
		words = append(words, expanded)
	}
	return words, true
}

// value returns what is known of a word's value. Unlike walker.word, it does not look for commands in the word.
func (w *walker) value(word *syntax.Word) program.Arg {
	var v valueBuilder
	for i, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if i == 0 && strings.HasPrefix(part.Value, "~") && !w.isHome(part.Value, len(word.Parts) == 1) {
				v.unknown(false)
			}
			v.unquoted(part.Value)
		case *syntax.SglQuoted:
			if part.Dollar {
				v.ansiC(part.Value)
			} else {
				v.add(part.Value)
			}
		case *syntax.DblQuoted:
			v.doubleQuoted(part, w)
		case *syntax.ProcSubst:
			v.add("/dev/fd/63")
		case *syntax.ExtGlob:
			v.pattern(v.length())
			if strings.ContainsAny(part.Pattern.Value, "$`") {
				v.unknown(true)
			}
		default:
			v.expansion(w.shapeOf(word.Parts[i:], unquoted), true)
		}
	}
	arg := v.arg()
	if w.hasReturns {
		arg.Text = strings.ReplaceAll(arg.Text, hiddenReturn, "\r")
	}
	return arg
}

// isHome reports whether a word that begins with a tilde certainly names a place in the home
// directory. Such a word keeps its tilde, since it can be neither an option nor a subcommand.
func (w *walker) isHome(first string, whole bool) bool {
	return w.doubt == "" && (strings.HasPrefix(first, "~/") || whole && first == "~")
}

// valueBuilder collects the text of a word, and the point from which the text is computed.
type valueBuilder struct {
	// first holds the text while it is a single piece, which avoids a copy for most words.
	first string
	text  []byte
	// known is the length of the literal prefix of a computed word.
	known                      int
	computed, splits, expanded bool
	// bracket and brace are the index of the first [ and {, plus one. Zero means none.
	bracket, brace int
	// list is set once a comma or two dots have followed the brace.
	list bool
	// shaped is set if the word has an expansion of a known shape.
	shaped bool
	// begun is set once the word certainly has a first character.
	begun bool
	// mayBeOption is set if a resulting word may begin with a dash.
	mayBeOption bool
	// inDirectory is set if a slash comes before any glob, so that a matched file name cannot supply the first
	// character.
	inDirectory bool
	// digits is set if the word ends in a computed number, and the rest is literal.
	digits bool
}

func (v *valueBuilder) length() int { return len(v.first) + len(v.text) }

func (v *valueBuilder) add(s string) {
	if s != "" {
		v.mayBeOption = v.mayBeOption || !v.begun && s[0] == '-'
		v.begun, v.digits = true, false
	}
	if v.length() == 0 {
		v.first = s
	} else {
		v.text = append(v.text, s...)
	}
}

func (v *valueBuilder) computeFrom(place int) {
	if !v.computed || place < v.known {
		v.known = place
	}
	v.computed, v.digits = true, false
}

// expansion adds a substitution or a variable. Outside quotes, bash splits what it gives.
func (v *valueBuilder) expansion(s shape, splits bool) {
	if s == unknownShape || s == refName && !v.begun {
		v.unknown(splits)
		return
	}
	first := !v.computed
	v.computeFrom(v.length())
	v.expanded, v.shaped = true, true
	v.splits = v.splits || splits && s == plainWords
	v.begun = v.begun || s == digits || s == oneWord
	v.digits = first && s == digits
}

func (v *valueBuilder) unknown(splits bool) {
	v.computeFrom(v.length())
	v.expanded = true
	v.splits = v.splits || splits
	v.mayBeOption = v.mayBeOption || splits || !v.begun
}

func (v *valueBuilder) pattern(from int) {
	v.computeFrom(from)
	v.splits = true
	v.mayBeOption = v.mayBeOption || !v.inDirectory
}

func (v *valueBuilder) unquoted(s string) {
	v.inDirectory = v.inDirectory || strings.HasPrefix(s, "/") && v.bracket == 0 && v.brace == 0
	from := 0
	for i := 0; i < len(s); i++ {
		place := v.length() + i - from
		switch s[i] {
		case '\\':
			if i+1 < len(s) {
				v.add(s[from:i])
				i++
				from = i
				if s[i] == '\n' {
					from++
				}
			}
		case '*', '?':
			v.pattern(place)
		case '[':
			if v.bracket == 0 {
				v.bracket = place + 1
			}
		case ']':
			if v.bracket > 0 {
				v.pattern(v.bracket - 1)
			}
		case '{':
			if v.brace == 0 {
				v.brace = place + 1
			}
		case ',', '.':
			v.list = v.list || v.brace > 0 && (s[i] == ',' || strings.HasPrefix(s[i:], ".."))
		case '}':
			if v.list {
				v.pattern(v.brace - 1)
				v.expanded = true
			}
		}
	}
	v.add(s[from:])
}

func (v *valueBuilder) doubleQuoted(quoted *syntax.DblQuoted, w *walker) {
	for i, part := range quoted.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			v.add(unescape(part.Value, "$`\"\\"))
		case *syntax.ParamExp:
			// "$@" and "${list[@]}" are several words in spite of the quotes, and "${!name}" may be.
			several := part.Excl || !part.Length && strings.Contains(w.sourceOf(part), "@")
			v.expansion(w.shapeOf(quoted.Parts[i:], doubleQuoted), several)
		default:
			v.expansion(w.shapeOf(quoted.Parts[i:], doubleQuoted), false)
		}
	}
}

func (v *valueBuilder) arg() program.Arg {
	text := v.first + string(v.text)
	if v.computed {
		text = text[:v.known]
	}
	return program.Arg{
		Text: text, Computed: v.computed, Splits: v.splits, Glob: v.computed && !v.expanded,
		NoOption: v.shaped && !v.mayBeOption, Digits: v.digits,
	}
}

// unescape drops each backslash that stands before one of the given characters, and joins continued lines.
func unescape(s, escapable string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
			switch {
			case s[i] == '\n':
				continue
			case strings.IndexByte(escapable, s[i]) < 0:
				b.WriteByte('\\')
			}
		}
		b.WriteByte(s[i])
	}
	return b.String()
}
