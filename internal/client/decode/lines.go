package decode

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Line returns the line in the file of a field such as spec.sandbox.hidden[1], or 0 if that is not known.
func (p Policy) Line(field string) int {
	node, line := p.source.node, 0
	for step := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		if node, line = child(node, step); node == nil {
			return 0
		}
	}
	return p.source.line - 1 + line
}

// child returns the value under a key or at an index, and the line of that key or item.
func child(parent *yaml.Node, step string) (*yaml.Node, int) {
	if parent == nil {
		return nil, 0
	}
	parent = unalias(parent)
	for i, n := range parent.Content {
		switch {
		case parent.Kind == yaml.SequenceNode && strconv.Itoa(i) == step:
			return n, n.Line
		case parent.Kind == yaml.MappingNode && i%2 == 0 && n.Value == step:
			return parent.Content[i+1], n.Line
		}
	}
	return nil, 0
}
