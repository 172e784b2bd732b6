package approvalview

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

const (
	labelWidth = 10
	// Quoted text stands behind a gutter, so it never starts a line. A wrapped line goes on behind another.
	gutter, wrappedGutter = "│ ", "┆ "
	gutterWidth           = 2
)

// sheet collects lines. All text gets onto it escaped and wrapped.
type sheet struct {
	width int
	color bool
	lines []string
}

// field adds a labelled value, which is never more than one paragraph.
func (s *sheet) field(label string, style Style, value string) {
	if value == "" {
		return
	}
	margin := Faint.Paint(label, s.color) + strings.Repeat(" ", labelWidth-len(label))
	for _, line := range Wrap(value, s.width-labelWidth) {
		s.lines = append(s.lines, margin+style.Paint(line, s.color))
		margin = strings.Repeat(" ", labelWidth)
	}
}

// heading starts a section.
func (s *sheet) heading(title string) {
	s.lines = append(s.lines, "")
	s.prose(Bold, title)
}

// prose adds a paragraph that no model wrote.
func (s *sheet) prose(style Style, paragraph string) {
	for _, line := range Wrap(paragraph, s.width) {
		s.lines = append(s.lines, style.Paint(line, s.color))
	}
}

// quote adds any text, with its own line breaks and spaces.
func (s *sheet) quote(style Style, quoted string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(quoted, "\n"), "\n") {
		margin := gutter
		for piece := range strings.SplitSeq(ansi.Hardwrap(Inert(line), max(s.width-gutterWidth, 2), true), "\n") {
			s.lines = append(s.lines, Faint.Paint(margin, s.color)+style.Paint(piece, s.color))
			margin = wrappedGutter
		}
	}
}

var whitespace = strings.NewReplacer("\n", `\n`, "\t", "    ")

// Inert makes s one line, on which nothing moves the cursor or hides.
func Inert(s string) string { return whitespace.Replace(text.Escape(s)) }

// Wrap makes a paragraph inert, and breaks it into lines of at most width cells, at spaces where it can.
func Wrap(paragraph string, width int) []string {
	width = max(width, 2)
	var lines []string
	line := ""
	for word := range strings.SplitSeq(Inert(paragraph), " ") {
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
