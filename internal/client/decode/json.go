package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// isJSON reports whether s is a series of JSON values. JSON needs its own parser, as the YAML parsers refuse some of it,
// such as the escape \/.
func (s section) isJSON() bool {
	if !bytes.HasPrefix(bytes.TrimSpace(s.text), []byte("{")) {
		return false
	}
	for decoder := json.NewDecoder(bytes.NewReader(s.text)); ; {
		if err := decoder.Decode(&json.RawMessage{}); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func (s section) decodeJSON() ([]document, error) {
	scan := jsonScanner{Decoder: json.NewDecoder(bytes.NewReader(s.text)), section: s}
	scan.UseNumber()
	var documents []document
	for scan.More() {
		start, doc := scan.InputOffset(), document{line: scan.currentLine()}
		if err := scan.checkValue(); err != nil {
			return nil, err
		}
		if err := kjson.Unmarshal(s.text[start:scan.InputOffset()], &doc.value); err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", doc.line, err)
		}
		if doc.value != nil {
			documents = append(documents, doc)
		}
	}
	return documents, nil
}

// jsonScanner looks for duplicate keys in valid JSON. sigs.k8s.io/json finds them too, but gives no line.
type jsonScanner struct {
	*json.Decoder
	section
	// counted is the offset up to which line has been advanced.
	counted int64
}

func (s *jsonScanner) currentLine() int {
	s.line += bytes.Count(s.text[s.counted:s.InputOffset()], []byte("\n"))
	s.counted = s.InputOffset()
	return s.line
}

func (s *jsonScanner) checkValue() error {
	opening, err := s.Token()
	if _, nests := opening.(json.Delim); err != nil || !nests {
		return err
	}
	lines := map[string]int{}
	for s.More() {
		if opening == json.Delim('{') {
			token, err := s.Token()
			if err != nil {
				return err
			}
			key, _ := token.(string)
			if first, given := lines[key]; given {
				return duplicateKey(key, s.currentLine(), first)
			}
			lines[key] = s.currentLine()
		}
		if err := s.checkValue(); err != nil {
			return err
		}
	}
	_, err = s.Token()
	return err
}
