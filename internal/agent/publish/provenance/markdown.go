package provenance

import (
	"regexp"
	"slices"
	"strings"
)

var (
	openingFence = regexp.MustCompile("^([ \t]*)(`{3,}|~{3,})([^`]*)$")
	backticks    = regexp.MustCompile("`+")
	// ruleLine matches a horizontal rule, and the line under a table's header.
	ruleLine = regexp.MustCompile(`^[\s>|:-]*-[\s>|:-]*$`)
	// inlineToken matches a code span, what is shown as one (a URL or a commit), and the characters that need an escape.
	inlineToken = regexp.MustCompile("`[^`]+`|https?://[^\\s`<>()\\[\\]]*[\\w/]|\\b[0-9a-f]{7,64}\\b|\\\\[*_]|[\\\\`~${}]")
)

// languages are those that a code block may name. The forges draw or run some others, such as mermaid.
var languages = strings.Fields(`bash c c++ console cpp cs csharp css diff dockerfile go hcl html ini java javascript js json jsx
	kotlin make makefile php proto py python rb ruby rust scala sh shell sql swift text toml ts tsx typescript xml yaml yml`)

// quote returns Markdown as a quotation that keeps its lists, headings, emphasis and code, and does nothing else.
//
// The forges' parsers differ, so quote does not guess what they would take for code. It writes each code block and
// span in a form that all of them agree on, and escapes everything else that could open one.
func quote(markdown string) string {
	var out []string
	for lines := strings.Split(markdown, "\n"); len(lines) > 0; {
		var block []string
		switch {
		case openingFence.MatchString(lines[0]):
			block, lines = fencedBlock(lines)
		case isTableRow(lines[0]):
			// A rendered table would hide the cells that its header has no column for.
			end := 1
			for end < len(lines) && isTableRow(lines[end]) {
				end++
			}
			block, lines = codeBlock("", lines[:end]), lines[end:]
		default:
			block, lines = []string{proseLine(lines[0])}, lines[1:]
		}
		out = append(out, block...)
	}
	for i, line := range out {
		out[i] = strings.TrimRight("> "+line, " ")
	}
	return defuse(strings.Join(out, "\n"), rawTriggers)
}

func isTableRow(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "|") }

// fencedBlock rewrites the code block that starts the lines, and returns the lines after it.
func fencedBlock(lines []string) (block, rest []string) {
	opening := openingFence.FindStringSubmatch(lines[0])
	indent, fence, language := opening[1], opening[2], strings.ToLower(strings.TrimSpace(opening[3]))
	if !slices.Contains(languages, language) {
		language = ""
	}
	var code []string
	for i, line := range lines[1:] {
		if bare := strings.TrimSpace(line); strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
			return codeBlock(language, code), lines[i+2:]
		}
		code = append(code, strings.TrimPrefix(line, indent))
	}
	return codeBlock(language, code), nil
}

// codeBlock has a fence that is not indented, so it belongs to no list, and that no line of the code can close.
func codeBlock(language string, code []string) []string {
	fence := "```"
	for _, run := range backticks.FindAllString(strings.Join(code, "\n"), -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return slices.Concat([]string{fence + language}, code, []string{fence})
}

func proseLine(line string) string {
	if ruleLine.MatchString(line) {
		return line + joiner
	}
	var b, prose strings.Builder
	flush := func() {
		b.WriteString(defuse(prose.String(), markupTriggers))
		prose.Reset()
	}
	done := 0
	for _, at := range inlineToken.FindAllStringIndex(line, -1) {
		token := line[at[0]:at[1]]
		prose.WriteString(line[done:at[0]])
		done = at[1]
		switch {
		case token == "{" || token == "}": // Gitea reads attributes in a heading.
			prose.WriteString(token + joiner)
		case token == "$": // GitHub finds math after it has removed the backslash.
			prose.WriteString(joiner + `\$` + joiner)
		case len(token) == 1:
			prose.WriteString(`\` + token)
		case token[0] == '\\' || strings.Trim(token, "0123456789") == "":
			prose.WriteString(token)
		default:
			flush()
			if strings.HasSuffix(b.String(), "`") {
				b.WriteString(joiner)
			}
			b.WriteString("`" + strings.Trim(token, "`") + "`")
		}
	}
	prose.WriteString(line[done:])
	flush()
	return b.String()
}
