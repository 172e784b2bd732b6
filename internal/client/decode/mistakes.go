package decode

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxTrials and maxTrialBytes bound the search for a mistake, as each trial parses the section again.
	maxTrials     = 32
	maxTrialBytes = 1 << 20

	noBreakSpace = "a no-break space (U+00A0) stands where YAML needs a plain one; type the spaces again"
)

var (
	indentation = regexp.MustCompile(`^[ \t]*(-\t+)?`)
	bareDash    = regexp.MustCompile(`^( *)-([^\s-])`)
	codeFence   = regexp.MustCompile("^ *```\\w*\\s*$")
	// flowItem matches an item of a list in brackets. It also matches quoted text, so that commas in quotes are skipped.
	flowItem = regexp.MustCompile(`"[^"]*"|'[^']*'|[\[,] *(?:[^\s,\[\]{}"']|\{[^{}:]*\}|\[[^\s\[\]]*\])+`)
	// flowText matches a message or a condition in braces.
	flowText   = regexp.MustCompile(`([{,] *(?:message|description|when|command): +)([^\s"'\[{][^,}]*)`)
	blockValue = regexp.MustCompile(`^(\s*(?:- +)*(?:\w[^:]*: +)?)([^\s"'#&].*?)(\s+#.*|\s*)$`)
	// misread matches text that YAML takes for something else, unless it is in quotes.
	misread   = regexp.MustCompile("^[*!@%`]|^(\\{[^{}:]*\\}|\\[[^\\[\\]:]*\\])[^\\s,]|^[^\\[{].*(: .*[^,}]| .*:)$")
	backslash = regexp.MustCompile(`"[^"']*\\[^"']*"`)
)

// Each of the corrections returns a line with one kind of typing mistake corrected, and the advice for that mistake.
var corrections = []func(line string) (corrected, advice string){
	func(line string) (string, string) {
		indent := indentation.FindString(line)
		return strings.ReplaceAll(indent, "\t", "  ") + line[len(indent):], "it is indented with a tab, which YAML forbids; indent with spaces"
	},
	func(line string) (string, string) {
		return codeFence.ReplaceAllString(line, ""), "this is the fence of a Markdown code block; remove it, and the one at the other end"
	},
	func(line string) (string, string) { return strings.ReplaceAll(line, "\u00a0", " "), noBreakSpace },
	func(line string) (string, string) {
		return bareDash.ReplaceAllString(line, "$1- $2"), "a list item lacks the space after its dash; add one"
	},
	func(line string) (corrected, advice string) {
		corrected = flowItem.ReplaceAllStringFunc(line, func(match string) string {
			item := strings.TrimLeft(match[1:], " ")
			if strings.ContainsAny(match[:1], `"'`) || !misread.MatchString(item) && !strings.ContainsAny(item, "{[") {
				return match
			}
			if advice == "" {
				advice = needsQuotes(item)
			}
			return strings.TrimSuffix(match, item) + strconv.Quote(item)
		})
		return corrected, advice
	},
	func(line string) (string, string) { return quoteMatch(flowText, line) },
	func(line string) (string, string) { return quoteMatch(blockValue, line) },
	func(line string) (string, string) {
		return backslash.ReplaceAllStringFunc(line, func(quoted string) string { return "'" + strings.Trim(quoted, `"`) + "'" }),
			`in double quotes a backslash starts an escape; use single quotes, and separate directories with "/"`
	},
}

// quoteMatch puts quotes around the second group of a pattern, if YAML would misread it.
func quoteMatch(pattern *regexp.Regexp, line string) (corrected, advice string) {
	at := pattern.FindStringSubmatchIndex(line)
	if at == nil || !misread.MatchString(line[at[4]:at[5]]) {
		return line, ""
	}
	value := line[at[4]:at[5]]
	return line[:at[4]] + strconv.Quote(value) + line[at[5]:], needsQuotes(value)
}

func needsQuotes(value string) string {
	cause := `": " for the end of a key`
	switch {
	case value[0] == '*':
		cause = `a leading "*" for an alias`
	case value[0] == '!':
		cause = `a leading "!" for a tag`
	case strings.ContainsAny(value[:1], "@%`"):
		cause = fmt.Sprintf("a leading %q for a sign of its own", value[:1])
	case !strings.Contains(value+" ", ": "):
		cause = "brackets and braces for a list or a mapping"
	}
	return fmt.Sprintf("YAML takes %s; put the text in quotes: %q", cause, text.Cut(value, 200))
}

// explain names the typing mistake behind a syntax error. The parser reports only the line where it stopped. From there,
// explain tries each correction on each line, and reports the first that lets the parser get further.
func (s section) explain(syntax error) error {
	if len(s.text) > maxTrialBytes {
		return s.locate(syntax)
	}
	lines, trials := strings.Split(string(s.text), "\n"), 0
	for i := max(0, lineOf(syntax)-2); i < len(lines) && trials < maxTrials; i++ {
		for _, correct := range corrections {
			corrected, advice := correct(lines[i])
			if corrected == lines[i] {
				continue
			}
			trials++
			trial := strings.Join(slices.Concat(lines[:i], []string{corrected}, lines[i+1:]), "\n")
			if err := yaml.Unmarshal([]byte(trial), &yaml.Node{}); getsFurther(err, syntax) {
				return fmt.Errorf("line %d: %s", s.line+i, advice)
			}
		}
	}
	return s.locate(syntax)
}

// getsFurther reports whether the parser got further in a trial than before it. Some errors name no line.
func getsFurther(trial, before error) bool {
	return trial == nil || trial.Error() != before.Error() && (lineOf(trial) == 0 || lineOf(trial) >= lineOf(before))
}

var (
	// tagged matches text that starts with "!", except the tags that other tools define, as in "!Ref name".
	tagged          = regexp.MustCompile(`^!([^!\w]|\w+([^\w\s]|\s*$))`)
	spacedByNoBreak = regexp.MustCompile(`^(-|[a-z]\w*:)?\x{A0}`)
)

// foldWidth is the column from which kubectl itself may fold a text into several lines.
const foldWidth = 72

// checkScalar refuses text without quotes that is valid YAML, but not what was meant.
func (c nodeChecker) checkScalar(n *yaml.Node) error {
	if n.Style&^yaml.TaggedStyle != 0 || n.Line > len(c.lines) {
		return nil
	}
	line := c.lines[n.Line-1]
	switch {
	case n.Column <= maxColumn && tagged.Match(fromColumn(line, n.Column)):
		return fmt.Errorf("line %d: %s", c.offset+n.Line, needsQuotes(taggedText(string(fromColumn(line, n.Column)), n)))
	case spacedByNoBreak.MatchString(n.Value):
		return fmt.Errorf("line %d: %s", c.offset+n.Line, noBreakSpace)
	case len(line) < foldWidth && n.Line < len(c.lines) && isItem(line) && isItem(c.lines[n.Line]) &&
		strings.HasPrefix(n.Value, string(bytes.TrimSpace(fromColumn(line, n.Column)))+" - "):
		return fmt.Errorf("line %d: this list item is indented too far, so YAML joins it to the one above; line up their dashes", c.offset+n.Line+1)
	}
	return nil
}

// maxColumn keeps the check of a document on one long line linear.
const maxColumn = 1000

// fromColumn returns the rest of a line. Columns count characters, from 1.
func fromColumn(line []byte, column int) []byte {
	for offset := range string(line[:min(len(line), 4*column)]) {
		column--
		if column == 0 {
			return line[offset:]
		}
	}
	return nil
}

// taggedText returns the text that YAML took for a tag and its value.
func taggedText(source string, n *yaml.Node) string {
	tag := strings.Fields(source)[0]
	if n.Value == "" {
		return strings.TrimSuffix(tag, ",")
	}
	return tag + " " + n.Value
}

func isItem(line []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(line), []byte("- ")) }
