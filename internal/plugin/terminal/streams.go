// Package terminal is the plugin's input and output. It escapes all text that reaches a terminal, so that
// no policy, model or tool can send it control sequences.
package terminal

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v2"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	kubejson "sigs.k8s.io/json"

	"gatehouse.dev/gatehouse/internal/text"
)

// MaxField bounds a text that is shown as part of a line.
const MaxField = 2000

// MaxCell bounds a cell of a table.
const MaxCell = 100

// ErrOutput is wrapped by each error of writing to standard output.
var ErrOutput = errors.New("writing the output")

// Streams is the only way to the streams, so that no policy, model or tool can steer a terminal.
type Streams struct{ genericiooptions.IOStreams }

// Notef writes to standard error.
func (c Streams) Notef(Format string, args ...any) {
	// There is nowhere left to report a failure.
	_, _ = io.WriteString(c.ErrOut, text.Escape(fmt.Sprintf(Format, args...)))
}

// Warn passes on a warning of the cluster's.
func (c Streams) Warn(warning string) { c.Notef("warning: %s\n", OneLine(warning)) }

// Print writes a text for people to standard output.
func (c Streams) Print(s string) error { return c.PrintData(text.Escape(s)) }

// PrintData writes to standard output: exactly, unless that is a terminal.
func (c Streams) PrintData(s string) error {
	if _, isTerminal := File(c.Out); isTerminal {
		s = text.Escape(s)
	}
	if _, err := io.WriteString(c.Out, s); err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}

// StreamData is printData for what write writes, which may be of any size.
func (c Streams) StreamData(write func(io.Writer) error) error {
	if _, isTerminal := File(c.Out); !isTerminal {
		return write(c.Out)
	}
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() { w.CloseWithError(write(w)) }()
	// By lines, so that no character is split before it is escaped.
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		if err = cmp.Or(c.PrintData(line), err); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// PrintAs writes value as a line of JSON or a document of YAML, or else prints plain.
func (c Streams) PrintAs(as Format, value any, plain string) error {
	switch as {
	case FormatJSON:
		return c.Print(JSONLine(value))
	case FormatYAML:
		encoded, err := toYAML(value)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrOutput, err)
		}
		return c.PrintData("---\n" + string(encoded))
	}
	return c.Print(plain)
}

// toYAML decodes the JSON as JSON: read as YAML, as kubectl's library does, some characters are lost or refused.
func toYAML(value any) ([]byte, error) {
	var plain any
	if err := kubejson.UnmarshalCaseSensitivePreserveInts([]byte(JSONLine(value)), &plain); err != nil {
		return nil, err
	}
	return yaml.Marshal(plain)
}

func JSONLine(value any) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Only plain structs and decoded JSON come here.
	return line.String()
}

// OneLine keeps a text from passing for further lines of output. Unlike text.Line, it keeps the spaces of a command.
func OneLine(s string) string {
	return text.Cut(text.Name(strings.TrimSpace(s)), MaxField)
}

// Format is the value of --output. It is empty for text.
type Format string

const (
	FormatJSON Format = "json"
	FormatYAML Format = "yaml"
)

func (f *Format) String() string { return string(*f) }

func (*Format) Type() string { return "format" }

func (f *Format) Set(value string) error {
	if *f = Format(value); *f != FormatJSON && *f != FormatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}
