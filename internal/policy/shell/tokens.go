package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser allocates hundreds of bytes for each token and has no limit, so tokens are counted before parsing.

// countTokens counts the runs of letters and digits in s, and every other byte but blanks. It stops
// before the token that exceeds limit, and returns how many bytes it has counted.
func countTokens(s string, limit int) (tokens, length int) {
	inRun := false
	for i := range len(s) {
		letter := isNameByte(s[i]) || s[i] > 127
		if s[i] != ' ' && s[i] != '\t' && (!letter || !inRun) {
			if tokens >= limit {
				return tokens, i
			}
			tokens++
		}
		inRun = letter
	}
	return tokens, len(s)
}

// withinTokenLimit returns the longest prefix of source that is within the limit on tokens.
func (w *walker) withinTokenLimit(source string) string {
	limit := min(MaxTokens, w.tokens)
	tokens, length := countTokens(source, limit)
	if length < len(source) {
		if outside, ok := tokensOutsideDocuments(source, limit); ok {
			tokens, length = outside, len(source)
		} else {
			w.unknown(tooManyTokens)
		}
	}
	w.tokens -= tokens
	return source[:length]
}

// opensDocument matches from the operator of a here-document to the end of its line.
var opensDocument = regexp.MustCompile(`<<-?[ \t]*('[\w.-]+'|"[\w.-]+"|\\?[\w.-]+).*\n`)

// cutDocument is a here-document whose body was removed. The offsets refer to the remaining text.
type cutDocument struct{ operator, wordEnd, body int }

// tokensOutsideDocuments counts the tokens outside plain here-documents, and reports whether they are within limit.
// Only the parser can confirm that a text is a here-document, so the remaining text is parsed to check each cut.
func tokensOutsideDocuments(source string, limit int) (int, bool) {
	rest, cuts := cutDocuments(source)
	tokens, length := countTokens(rest, limit)
	// The parser may end a document early at a backquote, and it passes over NUL.
	if length < len(rest) || strings.Contains(rest, "`") || strings.Contains(source, "\x00") {
		return 0, false
	}
	file, err := parseFile(strings.ReplaceAll(rest, "\r", hiddenReturn))
	if err != nil {
		return 0, false
	}
	for _, node := range nodesOf(file) {
		if r, ok := node.(*syntax.Redirect); ok && r.Hdoc != nil {
			delete(cuts, cutDocument{int(r.OpPos.Offset()), int(r.Word.End().Offset()), int(r.Hdoc.Pos().Offset())})
		}
	}
	return tokens, len(cuts) == 0
}

// cutDocuments puts one short line in place of each long text that looks like a plain here-document.
func cutDocuments(source string) (string, map[cutDocument]bool) {
	const worthCutting = 1024
	var rest strings.Builder
	cuts := map[cutDocument]bool{}
	for {
		match := opensDocument.FindStringSubmatchIndex(source)
		if match == nil {
			return rest.String() + source, cuts
		}
		word, at := source[match[2]:match[3]], rest.Len()
		delimiter := strings.Trim(word, `'"\`)
		rest.WriteString(source[:match[1]])
		source = source[match[1]:]
		length := 0
		for line := range strings.Lines(source) {
			if strings.TrimRight(strings.TrimLeft(line, "\t"), "\\\n") == delimiter {
				break
			}
			length += len(line)
		}
		body := source[:length]
		if length >= worthCutting && (word != delimiter || !strings.ContainsAny(body, "$`\\")) {
			cuts[cutDocument{at + match[0], at + match[3], rest.Len()}] = true
			body = "%\n"
		}
		rest.WriteString(body)
		source = source[length:]
	}
}
