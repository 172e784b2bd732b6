package terminal

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gatehouse.dev/gatehouse/internal/text"
)

// Style is how a piece of text looks on a terminal with colours.
type Style string

// The styles use the terminal's own palette, so that they suit light and dark themes.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint returns s in the style, if color is set.
func (style Style) Paint(s string, color bool) string {
	if !color || style == Plain || s == "" {
		return s
	}
	return "\x1b[" + string(style) + "m" + s + "\x1b[m"
}

var whitespace = strings.NewReplacer("\n", `\n`, "\t", "    ")

// EscapeLine escapes line breaks, tabs and control characters, so that s stays on one line and hides nothing.
func EscapeLine(s string) string { return whitespace.Replace(text.Escape(s)) }

// Wrap escapes a paragraph and breaks it into lines of at most width cells, at spaces where possible.
func Wrap(paragraph string, width int) []string {
	width = max(width, 2)
	var lines []string
	line := ""
	for word := range strings.SplitSeq(EscapeLine(paragraph), " ") {
		switch {
		case line == "":
		case ansi.StringWidth(line+" "+word) <= width:
			word = line + " " + word
		default:
			lines = append(lines, line)
		}
		pieces := strings.Split(ansi.Hardwrap(word, width, true), "\n")
		lines, line = append(lines, pieces[:len(pieces)-1]...), pieces[len(pieces)-1]
	}
	return append(lines, line)
}
