package approvalview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// ErrNoArguments means that a text holds only space and comments.
var ErrNoArguments = errors.New("there are no arguments; write lines such as name: value, or {} for none")

// FromYAML reads the arguments that a person has edited, as decoded JSON.
func FromYAML(source []byte) (any, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, ErrNoArguments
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
