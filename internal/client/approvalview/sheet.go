package approvalview

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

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
func (s *sheet) field(label string, style terminal.Style, value string) {
	if value == "" {
		return
	}
	margin := terminal.Faint.Paint(label, s.color) + strings.Repeat(" ", labelWidth-len(label))
	for _, line := range terminal.Wrap(value, s.width-labelWidth) {
		s.lines = append(s.lines, margin+style.Paint(line, s.color))
		margin = strings.Repeat(" ", labelWidth)
	}
}

// heading starts a section.
func (s *sheet) heading(title string) {
	s.lines = append(s.lines, "")
	s.prose(terminal.Bold, title)
}

// prose adds a paragraph that no model wrote.
func (s *sheet) prose(style terminal.Style, paragraph string) {
	for _, line := range terminal.Wrap(paragraph, s.width) {
		s.lines = append(s.lines, style.Paint(line, s.color))
	}
}

// quote adds any text, with its own line breaks and spaces.
func (s *sheet) quote(style terminal.Style, quoted string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(quoted, "\n"), "\n") {
		margin := gutter
		for piece := range strings.SplitSeq(ansi.Hardwrap(terminal.Inert(line), max(s.width-gutterWidth, 2), true), "\n") {
			s.lines = append(s.lines, terminal.Faint.Paint(margin, s.color)+style.Paint(piece, s.color))
			margin = wrappedGutter
		}
	}
}
