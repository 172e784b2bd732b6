package decode

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"gatehouse.dev/gatehouse/internal/text"
)

// document is a decoded value that is not null, with the line on which its text begins.
type document struct {
	value any
	line  int
	// node is nil for JSON.
	node *yaml.Node
}

// section is the text between two "---" lines, with the number of its first line.
type section struct {
	text []byte
	line int
}

func parse(data []byte, limits Limits) ([]document, error) {
	content, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	sections, err := split([]byte(content))
	if err != nil {
		return nil, err
	}
	var documents []document
	for _, s := range sections {
		found, err := s.decode(limits)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
		if limits.Documents > 0 && len(documents) > limits.Documents {
			return nil, fmt.Errorf("line %d: here begins one document too many; remove it, and any after it", documents[limits.Documents].line)
		}
	}
	return documents, nil
}

func (s section) decode(limits Limits) ([]document, error) {
	if s.isJSON() {
		return s.decodeJSON()
	}
	return s.decodeYAML(limits.AliasGrowth)
}

// split cuts data at each "---" line, as kubectl does. Files that were joined with cat keep their byte order marks beside
// those lines, so split drops the marks there.
func split(data []byte) ([]section, error) {
	sections := []section{{line: 1}}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		last := &sections[len(sections)-1]
		if len(last.text) == 0 || bytes.HasPrefix(line, []byte("\uFEFF---")) {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		rest, isSeparator := bytes.CutPrefix(line, []byte("---"))
		rest = bytes.TrimSpace(rest)
		switch {
		case !isSeparator:
			last.text = append(last.text, line...)
		case len(rest) > 0 && rest[0] != '#':
			return nil, fmt.Errorf(`line %d: kubectl takes nothing but a comment after "---"; start the document on the next line`, number)
		default:
			sections = append(sections, section{line: number + 1})
		}
	}
	return sections, nil
}

func duplicateKey(key string, line, first int) error {
	return fmt.Errorf(`line %d: duplicate key %.100q, first given on line %d; remove one, or put "---" between two objects`, line, key, first)
}
