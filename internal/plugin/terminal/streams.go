// Package terminal is the plugin's input and output. It escapes all text that reaches a terminal, so that
// no policy, model or tool can send it control sequences.
package terminal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"gatehouse.dev/gatehouse/internal/text"
)

// MaxField limits the length of a text that is shown within a line.
const MaxField = 2000

// MaxCell limits the length of a table's cell.
const MaxCell = 100

// ErrOutput is wrapped by each error of writing to standard output.
var ErrOutput = errors.New("writing the output")

// Streams wraps the standard streams. Its methods escape control characters in what they write to a terminal.
type Streams struct{ genericiooptions.IOStreams }

// Notef writes to standard error.
func (s Streams) Notef(format string, args ...any) {
	// If standard error fails, there is nowhere left to report that.
	_, _ = io.WriteString(s.ErrOut, text.Escape(fmt.Sprintf(format, args...)))
}

// Warn prints a warning from the API server.
func (s Streams) Warn(warning string) { s.Notef("warning: %s\n", OneLine(warning)) }

// Print writes escaped text to standard output.
func (s Streams) Print(content string) error { return s.PrintData(text.Escape(content)) }

// PrintData writes content to standard output unchanged, or escaped if standard output is a terminal.
func (s Streams) PrintData(content string) error {
	if _, isTerminal := File(s.Out); isTerminal {
		content = text.Escape(content)
	}
	if _, err := io.WriteString(s.Out, content); err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}

// StreamData is PrintData for content of any size, which write produces.
func (s Streams) StreamData(write func(io.Writer) error) error {
	if _, isTerminal := File(s.Out); !isTerminal {
		return write(s.Out)
	}
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() { w.CloseWithError(write(w)) }()
	// Read by lines, so that no character is split before it is escaped.
	lines := bufio.NewReader(r)
	for {
		line, readErr := lines.ReadString('\n')
		if err := s.PrintData(line); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

// OneLine escapes line breaks and cuts s to MaxField. Unlike text.Line, it keeps runs of spaces, which matter in a
// command.
func OneLine(content string) string {
	return text.Cut(text.Name(strings.TrimSpace(content)), MaxField)
}
