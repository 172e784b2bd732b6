package plugin

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	labelWidth = 9
	// quoteMark starts each line of anyone's text, and wrapMark the rest of a line that was too long.
	quoteMark = "         │ "
	wrapMark  = "         ┆ "
	markWidth = labelWidth + 2
)

// screen lays out labelled lines and quoted texts for one stream. Only a label ever stands in the
// first columns, so no text can pass for a line of Gatehouse's own.
type screen struct {
	out   io.Writer
	color bool
	// width is 0 if lines are not wrapped.
	width int
}

func screenOf(out io.Writer) screen {
	s := screen{out: out}
	if file, ok := terminalOf(out); ok {
		s.color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		s.width, _, _ = term.GetSize(int(file.Fd())) // A terminal of unknown size is not wrapped for.
	}
	return s
}

func terminalOf(stream any) (*os.File, bool) {
	file, ok := stream.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// write prints what is already escaped.
func (s screen) write(laidOut string) error {
	if _, err := io.WriteString(s.out, laidOut); err != nil {
		return fmt.Errorf("writing the output: %w", err)
	}
	return nil
}

// line returns a label, and a text that stays on its line.
func (s screen) line(style approvalview.Style, label, rest string) string {
	if rest == "" {
		return style.Paint(label, s.color) + "\n"
	}
	return style.Paint(fmt.Sprintf("%-*s", labelWidth, label), s.color) + s.wrap(oneLine(rest))
}

// quote returns a text with a mark before each line. If most is not 0, it keeps that many lines.
func (s screen) quote(body string, most int) string {
	if body = strings.TrimRight(body, "\n"); body == "" {
		return ""
	}
	var b strings.Builder
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		if most > 0 && i == most {
			b.WriteString(s.line(approvalview.Faint, "", fmt.Sprintf("(%d more lines)", len(lines)-i)))
			break
		}
		if most > 0 {
			line = text.Cut(line, maxField)
		}
		b.WriteString(approvalview.Faint.Paint(quoteMark, s.color) + s.wrap(line))
	}
	return b.String()
}

// wrap escapes a line and breaks it before the terminal would, which would go on in the first column.
func (s screen) wrap(line string) string {
	if s.width <= markWidth+1 {
		return text.Escape(line) + "\n"
	}
	// Wrap breaks at spaces, and Hardwrap is sure to keep to the width.
	room := s.width - markWidth
	wrapped := ansi.Hardwrap(ansi.Wrap(approvalview.Inert(line), room, ""), room, true)
	return strings.ReplaceAll(wrapped, "\n", "\n"+approvalview.Faint.Paint(wrapMark, s.color)) + "\n"
}
