package terminal

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v2"
	kubejson "sigs.k8s.io/json"
)

// Format is the value of --output. It is empty for text.
type Format string

// The formats that every command with --output supports.
const (
	FormatJSON Format = "json"
	FormatYAML Format = "yaml"
)

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	*f = Format(value)
	if *f != FormatJSON && *f != FormatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}

// PrintAs writes value as a line of JSON or a YAML document. For any other format it prints plain instead.
func (s Streams) PrintAs(as Format, value any, plain string) error {
	switch as {
	case FormatJSON:
		return s.Print(JSONLine(value))
	case FormatYAML:
		encoded, err := toYAML(value)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrOutput, err)
		}
		return s.PrintData("---\n" + string(encoded))
	}
	return s.Print(plain)
}

// toYAML converts by way of a JSON decoder. sigs.k8s.io/yaml parses the JSON as YAML, which loses or rejects some
// characters.
func toYAML(value any) ([]byte, error) {
	var plain any
	if err := kubejson.UnmarshalCaseSensitivePreserveInts([]byte(JSONLine(value)), &plain); err != nil {
		return nil, err
	}
	return yaml.Marshal(plain)
}

// JSONLine encodes value as one line of JSON, without HTML escapes.
func JSONLine(value any) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Callers pass only plain structs and decoded JSON, which always encode.
	return line.String()
}
