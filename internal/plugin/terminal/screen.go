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
	// quoteMark starts each line of quoted text, and wrapMark each continuation of a long line.
	quoteMark = "         │ "
	wrapMark  = "         ┆ "
	markWidth = labelWidth + 2
)

// Screen lays out labelled lines and quoted text for one stream. Only labels appear in the first columns, so untrusted
// text cannot imitate a line that Gatehouse wrote.
type Screen struct {
	out   io.Writer
	Color bool
	// Width is 0 if lines are not wrapped.
	Width int
}

// ScreenOf returns a Screen for out. It has colour and a width only if out is a terminal.
func ScreenOf(out io.Writer) Screen {
	s := Screen{out: out}
	if file, ok := File(out); ok {
		s.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		s.Width, _, _ = term.GetSize(int(file.Fd())) // If the size is unknown, Width is 0.
	}
	return s
}

// File returns the file behind a stream, and reports whether that file is a terminal.
func File(stream any) (*os.File, bool) {
	file, ok := stream.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// Write prints text that is already escaped.
func (s Screen) Write(laidOut string) error {
	if _, err := io.WriteString(s.out, laidOut); err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}

// Line returns a label followed by rest, with the line breaks of rest escaped.
func (s Screen) Line(style Style, label, rest string) string {
	if rest == "" {
		return style.Paint(label, s.Color) + "\n"
	}
	return style.Paint(fmt.Sprintf("%-*s", labelWidth, label), s.Color) + s.wrap(OneLine(rest))
}

// Quote returns body with a mark before each line. It keeps at most maxLines lines, or all if maxLines is 0.
func (s Screen) Quote(body string, maxLines int) string {
	body = strings.TrimRight(body, "\n")
	if body == "" {
		return ""
	}
	var b strings.Builder
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		if maxLines > 0 && i == maxLines {
			b.WriteString(s.Line(Faint, "", fmt.Sprintf("(%d more lines)", len(lines)-i)))
			break
		}
		if maxLines > 0 {
			line = text.Cut(line, MaxField)
		}
		b.WriteString(Faint.Paint(quoteMark, s.Color) + s.wrap(line))
	}
	return b.String()
}

// wrap escapes a line and breaks it at the screen's width. The terminal's own wrapping would put text in the first
// column.
func (s Screen) wrap(line string) string {
	if s.Width <= markWidth+1 {
		return text.Escape(line) + "\n"
	}
	// Wrap breaks at spaces but can exceed the width, which Hardwrap then enforces.
	room := s.Width - markWidth
	wrapped := ansi.Hardwrap(ansi.Wrap(EscapeLine(line), room, ""), room, true)
	return strings.ReplaceAll(wrapped, "\n", "\n"+Faint.Paint(wrapMark, s.Color)) + "\n"
}
