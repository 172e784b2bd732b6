package plugin

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	kubejson "sigs.k8s.io/json"

	"gatehouse.dev/gatehouse/internal/text"
)

// maxField bounds a text that is shown as part of a line.
const maxField = 2000

// console is the only way to the streams, so that no policy, model or tool can steer a terminal.
type console struct{ genericiooptions.IOStreams }

// notef writes to standard error.
func (c console) notef(format string, args ...any) {
	// There is nowhere left to report a failure.
	_, _ = io.WriteString(c.ErrOut, text.Escape(fmt.Sprintf(format, args...)))
}

// warn passes on a warning of the cluster's.
func (c console) warn(warning string) { c.notef("warning: %s\n", oneLine(warning)) }

// print writes a text for people to standard output.
func (c console) print(s string) error { return c.printData(text.Escape(s)) }

// printData writes to standard output: exactly, unless that is a terminal.
func (c console) printData(s string) error {
	if _, isTerminal := terminalOf(c.Out); isTerminal {
		s = text.Escape(s)
	}
	if _, err := io.WriteString(c.Out, s); err != nil {
		return failure{fmt.Errorf("writing the output: %w", err)}
	}
	return nil
}

// streamData is printData for what write writes, which may be of any size.
func (c console) streamData(write func(io.Writer) error) error {
	if _, isTerminal := terminalOf(c.Out); !isTerminal {
		return write(c.Out)
	}
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() { w.CloseWithError(write(w)) }()
	// By lines, so that no character is split before it is escaped.
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		if err = cmp.Or(c.printData(line), err); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// printAs writes value as a line of JSON or a document of YAML, or else prints plain.
func (c console) printAs(as format, value any, plain string) error {
	switch as {
	case formatJSON:
		return c.print(jsonLine(value))
	case formatYAML:
		encoded, err := toYAML(value)
		if err != nil {
			return failure{fmt.Errorf("encoding the output: %w", err)}
		}
		return c.printData("---\n" + string(encoded))
	}
	return c.print(plain)
}

// toYAML decodes the JSON as JSON: read as YAML, as kubectl's library does, some characters are lost or refused.
func toYAML(value any) ([]byte, error) {
	var plain any
	if err := kubejson.UnmarshalCaseSensitivePreserveInts([]byte(jsonLine(value)), &plain); err != nil {
		return nil, err
	}
	return yaml.Marshal(plain)
}

func jsonLine(value any) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Only plain structs and decoded JSON come here.
	return line.String()
}

// oneLine keeps a text from passing for further lines of output. Unlike text.Line, it keeps the spaces of a command.
func oneLine(s string) string {
	return text.Cut(text.Name(strings.TrimSpace(s)), maxField)
}

// format is the value of --output. It is empty for text.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) addFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "print json or yaml instead of text")
	completeChoices(cmd, "output", string(formatJSON), string(formatYAML))
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}
