package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"gatehouse.dev/gatehouse/internal/text"
)

// tint is the parameter of a terminal's colour sequence.
type tint string

const (
	tintPlain  tint = "1"
	tintFaint  tint = "2"
	tintRed    tint = "1;31"
	tintGreen  tint = "1;32"
	tintYellow tint = "1;33"
	tintCyan   tint = "1;36"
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
func (s screen) line(t tint, label, rest string) string {
	if rest == "" {
		return s.paint(t, label) + "\n"
	}
	return s.paint(t, fmt.Sprintf("%-*s", labelWidth, label)) + s.wrap(oneLine(rest))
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
			b.WriteString(s.line(tintFaint, "", fmt.Sprintf("(%d more lines)", len(lines)-i)))
			break
		}
		if most > 0 {
			line = text.Cut(line, maxField)
		}
		b.WriteString(s.paint(tintFaint, quoteMark) + s.wrap(line))
	}
	return b.String()
}

// wrap escapes a line and breaks it before the terminal would, which would go on in the first column.
func (s screen) wrap(line string) string {
	line = text.Escape(line)
	if s.width <= markWidth {
		return line + "\n"
	}
	var b strings.Builder
	column := markWidth
	for _, r := range strings.ReplaceAll(line, "\t", "    ") {
		cells := 1
		if r >= 0x1100 { // From here on a character may be wide. Breaking early does no harm.
			cells = 2
		}
		if column += cells; column > s.width {
			b.WriteString("\n" + s.paint(tintFaint, wrapMark))
			column = markWidth + cells
		}
		b.WriteRune(r)
	}
	return b.String() + "\n"
}

func (s screen) paint(t tint, words string) string {
	if !s.color {
		return words
	}
	return "\x1b[" + string(t) + "m" + words + "\x1b[0m"
}
