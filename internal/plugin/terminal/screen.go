package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	labelWidth = 9
	// quoteMark starts each line of anyone's text, and wrapMark the rest of a line that was too long.
	quoteMark = "         │ "
	wrapMark  = "         ┆ "
	markWidth = labelWidth + 2
)

// Screen lays out labelled lines and quoted texts for one stream. Only a label ever stands in the
// first columns, so no text can pass for a line of Gatehouse's own.
type Screen struct {
	out   io.Writer
	Color bool
	// Width is 0 if lines are not wrapped.
	Width int
}

func ScreenOf(out io.Writer) Screen {
	s := Screen{out: out}
	if file, ok := File(out); ok {
		s.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		s.Width, _, _ = term.GetSize(int(file.Fd())) // A terminal of unknown size is not wrapped for.
	}
	return s
}

func File(stream any) (*os.File, bool) {
	file, ok := stream.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// write prints what is already escaped.
func (s Screen) Write(laidOut string) error {
	if _, err := io.WriteString(s.out, laidOut); err != nil {
		return fmt.Errorf("writing the output: %w", err)
	}
	return nil
}

// line returns a label, and a text that stays on its line.
func (s Screen) Line(style Style, label, rest string) string {
	if rest == "" {
		return style.Paint(label, s.Color) + "\n"
	}
	return style.Paint(fmt.Sprintf("%-*s", labelWidth, label), s.Color) + s.wrap(OneLine(rest))
}

// quote returns a text with a mark before each line. If most is not 0, it keeps that many lines.
func (s Screen) Quote(body string, most int) string {
	if body = strings.TrimRight(body, "\n"); body == "" {
		return ""
	}
	var b strings.Builder
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		if most > 0 && i == most {
			b.WriteString(s.Line(Faint, "", fmt.Sprintf("(%d more lines)", len(lines)-i)))
			break
		}
		if most > 0 {
			line = text.Cut(line, MaxField)
		}
		b.WriteString(Faint.Paint(quoteMark, s.Color) + s.wrap(line))
	}
	return b.String()
}

// wrap escapes a line and breaks it before the terminal would, which would go on in the first column.
func (s Screen) wrap(line string) string {
	if s.Width <= markWidth+1 {
		return text.Escape(line) + "\n"
	}
	// Wrap breaks at spaces, and Hardwrap is sure to keep to the width.
	room := s.Width - markWidth
	wrapped := ansi.Hardwrap(ansi.Wrap(Inert(line), room, ""), room, true)
	return strings.ReplaceAll(wrapped, "\n", "\n"+Faint.Paint(wrapMark, s.Color)) + "\n"
}
