package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/yaml"
)

// decodeYAML parses the section twice. The first pass builds nodes, which keep duplicate keys and line numbers, and checks
// them. The second uses kubectl's library, for which yes is true and 010 is 8. That library's strict mode cannot replace the
// first pass, as it also refuses a key that overrides a merged key.
func (s section) decodeYAML(aliasGrowth int) ([]document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(s.text))
	var root yaml.Node
	switch err := decoder.Decode(&root); {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, s.explain(err)
	}
	switch err := decoder.Decode(&yaml.Node{}); {
	case err == nil:
		return nil, fmt.Errorf(`the document at line %d: more follows its end; put "---" between two objects`, s.line)
	case !errors.Is(err, io.EOF):
		return nil, s.locate(err)
	}
	check := nodeChecker{offset: s.line - 1, limit: 2*len(s.text) + aliasGrowth, aliasGrowth: aliasGrowth, sizes: map[*yaml.Node]int{}}
	check.lines = bytes.Split(s.text, []byte("\n"))
	if _, err := check.node(&root); err != nil {
		return nil, err
	}
	doc := document{line: s.line, node: root.Content[0]}
	raw, err := kyaml.YAMLToJSON(s.text)
	if err != nil {
		return nil, s.locate(err)
	}
	if err := kjson.Unmarshal(raw, &doc.value); err != nil {
		return nil, s.locate(err)
	}
	if doc.value == nil {
		return nil, nil
	}
	return []document{doc}, nil
}

var linePrefix = regexp.MustCompile(`^yaml: line (\d+): `)

// locate rewrites a parser's error to give the line in the file, and not in the section.
func (s section) locate(err error) error {
	line := lineOf(err)
	if line == 0 {
		return fmt.Errorf("the document at line %d: %w", s.line, err)
	}
	return fmt.Errorf("line %d: %s", s.line-1+line, linePrefix.ReplaceAllString(err.Error(), ""))
}

// lineOf returns the line in the section that a parser's error names, or 0.
func lineOf(err error) (line int) {
	if match := linePrefix.FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1]) // linePrefix captures only digits.
	}
	return line
}

// nodeChecker refuses duplicate keys, text that lacks its quotes, and aliases that expand without bounds.
type nodeChecker struct {
	offset, limit, aliasGrowth int
	lines                      [][]byte
	// sizes holds the expanded size of each anchored node that has been checked.
	sizes map[*yaml.Node]int
}

// node checks n and returns about how many bytes it expands to.
func (c nodeChecker) node(n *yaml.Node) (int, error) {
	if n.Kind == yaml.AliasNode {
		size, complete := c.sizes[n.Alias]
		if !complete {
			return 0, fmt.Errorf("line %d: the alias *%s is inside its own anchor; write the value out", c.offset+n.Line, n.Value)
		}
		return size, nil
	}
	size := 1 + len(n.Value)
	for _, child := range n.Content {
		childSize, err := c.node(child)
		if err != nil {
			return 0, err
		}
		size += childSize
		if size > c.limit {
			return 0, fmt.Errorf("line %d: aliases add more than %s to the document; use fewer", c.offset+child.Line, sizeOf(c.aliasGrowth))
		}
	}
	if n.Anchor != "" {
		c.sizes[n] = size
	}
	if n.Kind == yaml.MappingNode {
		return size, c.keys(n)
	}
	if n.Kind == yaml.ScalarNode {
		return size, c.checkScalar(n)
	}
	return size, nil
}

func sizeOf(bytes int) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}

func (c nodeChecker) keys(mapping *yaml.Node) error {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, line := unalias(mapping.Content[i]), c.offset+mapping.Content[i].Line
		if first, given := lines[key.Value]; given {
			return duplicateKey(key.Value, line, first)
		}
		// In YAML a mapping's own key overrides a merged key. In kubectl the later of the two wins.
		if isMerge(key) && i > 0 {
			for _, merged := range keysOf(mapping.Content[i+1]) {
				if first, given := lines[merged]; given {
					return fmt.Errorf(`line %d: kubectl would let this merge replace the key %.100q of line %d; put "<<" first`, line, merged, first)
				}
			}
		}
		lines[key.Value] = line
	}
	return nil
}

// keysOf returns the keys that merging n adds to a mapping.
func keysOf(n *yaml.Node) []string {
	var keys []string
	n = unalias(n)
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.SequenceNode:
			keys = append(keys, keysOf(child)...)
		case i%2 == 1:
		case isMerge(child):
			keys = append(keys, keysOf(n.Content[i+1])...)
		default:
			keys = append(keys, unalias(child).Value)
		}
	}
	return keys
}

func isMerge(key *yaml.Node) bool { return key.ShortTag() == "!!merge" }

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
