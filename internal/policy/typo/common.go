package typo

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	doubleQuotes = "\"`“”„«»"
	allQuotes    = doubleQuotes + "'‘’‚´"

	holdsSeveral       = "holds several entries in one text"
	isFolded           = "holds a list item that is indented too far, which YAML joins to the one above"
	isOtherAgentSyntax = "is written in another agent's syntax"
	isMarkup           = "holds markup from a web page or a wiki"
	isRegexp           = "is a regular expression, which is not understood here"
)

// replace returns a mistake that is corrected by replacing each match of a regular expression.
func replace(cause, expression, with string) mistake {
	pattern := regexp.MustCompile(expression)
	return rewrite(cause, func(entry string) string { return pattern.ReplaceAllString(entry, with) })
}

// split returns a mistake that is corrected by splitting the entry at each match of a regular expression.
func split(cause, expression string) mistake {
	pattern := regexp.MustCompile(expression)
	return mistake{cause, func(entry string) []string { return pattern.Split(entry, -1) }}
}

var (
	invisible    = rewrite("holds an invisible character", dropInvisible)
	noBreakSpace = replace("holds a no-break space", `\x{A0}`, " ")
	outerSpace   = rewrite("starts or ends with a space", strings.TrimSpace)
	// A name may hold "#", as in "C# notes" and "issue #12".
	comment = replace("holds a comment, which inside quotes is part of the text", `\s+(#(\D.*)?|//\s.*)$|^#\s.*`, "")
	quotes  = rewrite("has quotation marks that are part of the text", func(entry string) string {
		if inner := strings.Trim(entry, allQuotes); !strings.ContainsAny(inner, doubleQuotes) {
			return inner
		}
		return entry
	})
	lastComma = replace("ends with a separator", `[,;]$`, "")
	bullet    = replace("holds the dash of a list item", `^[-•]\s+`, "")
	dash      = replace("holds a typographic dash", `[\x{2010}-\x{2015}\x{2212}]`, "-")

	entity   = regexp.MustCompile(`&(quot|apos|amp|lt|gt|nbsp|#\d+);`)
	entities = rewrite(isMarkup, func(entry string) string { return entity.ReplaceAllStringFunc(entry, html.UnescapeString) })
	tags     = replace(isMarkup, `^<(?:code|tt|b)>(.*)</\w+>$|^<([^<>]+)>$|^\[([^\]]+)\]\((?:https?|mailto):.*\)$`, "$1$2$3")
	// Markdown escapes both stars of "**", and each dash of a flag. One escape alone may be a Windows path.
	escapedStars  = replace(isMarkup, `\\\*\\\*`, "**")
	escapedDashes = replace(isMarkup, `\\-`, "-")
	ellipsis      = replace("ends in an ellipsis, which stands for nothing here", `(\w) ?(…|\.\.\.)$`, "$1")

	fullWidth     = rewrite("holds full-width characters", func(entry string) string { return width.Fold.String(strings.ReplaceAll(entry, "、", ",")) })
	parenthesized = replace("has parentheses that are part of the text", `^\(([^()|]*)\)$`, "$1")
	prompt        = replace("starts with a shell's prompt or the mark of a list item", `^(\$|\d+\.) +`, "")
	conjunction   = split(holdsSeveral, ` (or|and|&&?|\+|/) `)

	folded  = split(isFolded, `\s+-\s+`)
	several = split(holdsSeveral, `\s*[,;|\n]+\s*`)
	// brackets leaves alone the class of a glob, as in [a-z].
	brackets = replace("holds a list in one text", `^\[(.*(?:, |["']).*)\]$`, "$1")

	otherAgentRule   = regexp.MustCompile(`^(Bash|bash|Shell|shell|ShellTool|Execute|command|run_shell_command|run_command|Read|Write|Edit|MultiEdit|Glob|Grep|WebFetch)\((?:domain:)?(.*)\)$`)
	otherAgentSyntax = rewrite(isOtherAgentSyntax, func(entry string) string { return otherAgentRule.ReplaceAllString(entry, "$2") })
	colonStar        = replace(isOtherAgentSyntax, `(\S):\*$`, "$1")

	group        = regexp.MustCompile(`\{([^{}]*,[^{}]*)\}|\((?:\?:)?([^()]*\|[^()]*)\)`)
	alternatives = mistake{"holds alternatives, which are not expanded here", expand}
	anchors      = replace(isRegexp, `^\^|\$$|\\b(\.\*)?$|^\\b`, "")
)

// withCommon returns the mistakes that any kind of entry can have, followed by more.
func withCommon(more ...mistake) []mistake {
	return append([]mistake{invisible, entities, noBreakSpace, outerSpace, comment, bullet, tags, quotes, ellipsis, lastComma}, more...)
}

// dropInvisible keeps a joiner after a character that is not ASCII, as Persian and emoji need it.
func dropInvisible(entry string) string {
	var previous rune
	return strings.Map(func(r rune) rune {
		joins := (r == '\u200c' || r == '\u200d') && previous > unicode.MaxASCII
		previous = r
		if unicode.Is(unicode.Cf, r) && !joins {
			return -1
		}
		return r
	}, entry)
}

// expand writes out the first group of the form {a,b} or (a|b).
func expand(entry string) (expanded []string) {
	at := group.FindStringIndex(entry)
	if at == nil {
		return []string{entry}
	}
	for _, choice := range several.correct(strings.TrimPrefix(entry[at[0]+1:at[1]-1], "?:")) {
		expanded = append(expanded, entry[:at[0]]+strings.TrimSpace(choice)+entry[at[1]:])
	}
	return expanded
}

var regexpSigns = regexp.MustCompile(`^\^|\$$|\.\+|^\\\.|\.\*\\|\\\..*\.\*|[:/-]\.\*`)

// regexpWildcards turns a regular expression into a glob. ".*" alone does not indicate a regular expression: mkfs.*
// is a glob.
var regexpWildcards = rewrite(isRegexp, func(entry string) string {
	if !regexpSigns.MatchString(entry) {
		return entry
	}
	return globOf(entry)
})

func globOf(expression string) string {
	return strings.NewReplacer(`\.`, ".", `\/`, "/", ".*", "*", ".+", "*").Replace(anchors.correct(expression)[0])
}
