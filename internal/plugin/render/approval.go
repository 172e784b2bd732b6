package render

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

const (
	// defaultWidth is narrow enough that a terminal does not wrap a line itself. If it did, a model's text
	// could reach the first column.
	defaultWidth = 80
	labelWidth   = 10
	// gutter starts each line of quoted text, and wrappedGutter each continuation of a long line.
	gutter, wrappedGutter = "│ ", "┆ "
	gutterWidth           = 2
)

var blockStyles = map[approvalview.Kind]terminal.Style{
	approvalview.Important:  terminal.Bold,
	approvalview.Caution:    terminal.Yellow,
	approvalview.Added:      terminal.Green,
	approvalview.Removed:    terminal.Red,
	approvalview.DiffHeader: terminal.Faint,
	approvalview.HunkHeader: terminal.Cyan,
}

// Approval lays out a view for a screen, as lines that each end in a newline.
func Approval(view approvalview.View, s terminal.Screen) string {
	return strings.Join(ApprovalLines(view, cmp.Or(s.Width, defaultWidth), s.Color), "\n") + "\n"
}

// ApprovalLines lays out a view as lines of at most width cells.
func ApprovalLines(view approvalview.View, width int, color bool) []string {
	p := &page{width: width, color: color}
	for _, field := range view.Fields {
		p.addField(field)
	}
	for _, section := range view.Sections {
		p.lines = append(p.lines, "")
		p.addParagraph(terminal.Bold, section.Title)
		if section.PatchCommand != "" {
			section.Warning += " Read all of it with: " + section.PatchCommand
		}
		if section.Warning != "" {
			p.addParagraph(terminal.Yellow, section.Warning)
		}
		for _, block := range section.Blocks {
			p.addBlock(block)
		}
	}
	return p.lines
}

// page collects lines. Each of its methods escapes and wraps the text that it adds.
type page struct {
	width int
	color bool
	lines []string
}

func (p *page) addField(field approvalview.Field) {
	margin := terminal.Faint.Paint(field.Label, p.color) + strings.Repeat(" ", labelWidth-len(field.Label))
	for _, line := range terminal.Wrap(field.Value, p.width-labelWidth) {
		p.lines = append(p.lines, margin+blockStyles[field.Kind].Paint(line, p.color))
		margin = strings.Repeat(" ", labelWidth)
	}
}

// addParagraph starts in the first column, so it is only for text that Gatehouse wrote.
func (p *page) addParagraph(style terminal.Style, paragraph string) {
	for _, line := range terminal.Wrap(paragraph, p.width) {
		p.lines = append(p.lines, style.Paint(line, p.color))
	}
}

func (p *page) addBlock(block approvalview.Block) {
	quoted := block.Text
	switch block.Layout {
	case approvalview.Paragraph:
		quoted = strings.Join(terminal.Wrap(quoted, p.width-gutterWidth), "\n")
	case approvalview.SingleLine:
		quoted = terminal.EscapeLine(quoted)
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(quoted, "\n"), "\n") {
		margin := gutter
		for piece := range strings.SplitSeq(ansi.Hardwrap(terminal.EscapeLine(line), max(p.width-gutterWidth, 2), true), "\n") {
			p.lines = append(p.lines, terminal.Faint.Paint(margin, p.color)+blockStyles[block.Kind].Paint(piece, p.color))
			margin = wrappedGutter
		}
	}
}
