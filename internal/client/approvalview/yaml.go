package approvalview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"gatehouse.dev/gatehouse/internal/text"
)

var (
	plainKey   = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
)

// toYAML writes decoded JSON for people. The YAML encoders will not do: they leave bidirectional marks
// as they are, and fold a whole file into one quoted line for the sake of a trailing space or an emoji.
func toYAML(arguments map[string]any) string {
	if len(arguments) == 0 {
		return "{}\n"
	}
	var b strings.Builder
	writeMapping(&b, arguments, "")
	return b.String()
}

func writeMapping(b *strings.Builder, mapping map[string]any, indent string) {
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		name := key
		if !plainKey.MatchString(key) {
			name = strconv.Quote(key)
		}
		b.WriteString(indent + name + ":")
		writeValue(b, mapping[key], indent+"  ")
	}
}

func writeValue(b *strings.Builder, value any, indent string) {
	switch v := value.(type) {
	case string:
		writeString(b, v, indent)
		return
	case map[string]any:
		if len(v) > 0 {
			b.WriteString("\n")
			writeMapping(b, v, indent)
			return
		}
	case []any:
		if len(v) > 0 {
			b.WriteString("\n")
			for _, item := range v {
				b.WriteString(indent + "-")
				writeValue(b, item, indent+"  ")
			}
			return
		}
	}
	encoded, _ := json.Marshal(value) // It came from JSON.
	fmt.Fprintf(b, " %s\n", encoded)
}

// writeString writes a block if the text has lines or quotes, and nothing that only an escape can show.
func writeString(b *strings.Builder, s, indent string) {
	if !strings.ContainsAny(s, "\n\"\\") || strings.TrimSpace(s) == "" || text.Escape(s) != s || strings.ContainsAny(s, "\ufffe\uffff") {
		writeQuoted(b, s, indent)
		return
	}
	b.WriteString(" |")
	if strings.ContainsAny(s[:1], " \t\n") {
		b.WriteString("2")
	}
	body, endsLine := strings.CutSuffix(s, "\n")
	switch {
	case !endsLine:
		b.WriteString("-")
	case strings.HasSuffix(body, "\n"):
		b.WriteString("+")
	}
	b.WriteString("\n")
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			b.WriteString(indent + line)
		}
		b.WriteString("\n")
	}
}

// writeQuoted writes a text in quotes, with Go's escapes, which are all YAML's too. Each of its lines
// gets a row: a backslash joins the rows, and another keeps a leading space from passing for indentation.
func writeQuoted(b *strings.Builder, s, indent string) {
	var rows []string
	for line := range strings.Lines(s) {
		quoted := strconv.Quote(line)
		row := quoted[1 : len(quoted)-1]
		if rows != nil && row[0] == ' ' {
			row = `\` + row
		}
		rows = append(rows, row)
	}
	b.WriteString(` "` + strings.Join(rows, "\\\n"+indent) + "\"\n")
}

// fromYAML reads one mapping as decoded JSON. It returns ErrEmptied if there is none.
func fromYAML(source []byte) (any, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, ErrEmptied
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more than one document; remove the --- line")
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the arguments must be a mapping, with lines such as name: value")
	}
	return fromNode(document.Content[0])
}

func fromNode(node *yaml.Node) (any, error) {
	switch node.Kind {
	case yaml.MappingNode:
		return fromMapping(node)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if items[i], err = fromNode(child); err != nil {
				return nil, err
			}
		}
		return items, nil
	case yaml.ScalarNode:
		return fromScalar(node)
	}
	return nil, fmt.Errorf("line %d: aliases cannot be used; write the value out", node.Line)
}

func fromMapping(node *yaml.Node) (any, error) {
	mapping := map[string]any{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be text", key.Line)
		}
		if _, twice := mapping[key.Value]; twice {
			return nil, fmt.Errorf("line %d: %q is given twice; remove one", key.Line, key.Value)
		}
		var err error
		if mapping[key.Value], err = fromNode(node.Content[i+1]); err != nil {
			return nil, err
		}
	}
	return mapping, nil
}

func fromScalar(node *yaml.Node) (any, error) {
	if node.Style == 0 && jsonNumber.MatchString(node.Value) {
		return json.Number(node.Value), nil
	}
	switch node.ShortTag() {
	case "!!str", "!!timestamp":
		return node.Value, nil
	case "!!bool":
		return strings.EqualFold(node.Value, "true"), nil
	case "!!null":
		return nil, nil
	}
	return nil, fmt.Errorf("line %d: write %s as a decimal number, or put it in quotes", node.Line, node.Value)
}
