// Package decode reads the YAML and JSON that a person wrote, and gives it the meaning that kubectl would give it. Where
// kubectl would silently drop something, this package reports an error with the line. It does no I/O.
//
// cli-runtime's resource.Builder cannot do that: it drops duplicate keys, counts lines from the start of a document, and
// refuses a file that holds a document with no kind. The tests of internal/plugin/manifest compare the two.
package decode

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Limits bound what a text may expand to.
type Limits struct {
	// AliasGrowth is how many bytes aliases may add to a document.
	AliasGrowth int
	// Documents, unless it is 0, is how many documents the text may hold.
	Documents int
}

// ForFiles are the limits for a person's own files.
var ForFiles = Limits{AliasGrowth: 4 << 20}

// Policy is a ToolPolicy or a ClusterToolPolicy, not yet validated.
type Policy struct {
	Kind, Name string
	JSON       json.RawMessage
	// Stored marks a policy that was read from a cluster, as by kubectl get.
	Stored bool

	source document
}

// Policies returns the policies in a text, in order. It passes over objects of other kinds.
func Policies(data []byte, limits Limits) (policies []Policy, err error) {
	documents, err := parse(data, limits)
	if err != nil {
		return nil, err
	}
	for _, doc := range documents {
		found, err := policiesIn(doc.value)
		if err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", doc.line, err)
		}
		for _, p := range found {
			p.source = doc
			policies = append(policies, p)
		}
	}
	return policies, nil
}

// Object returns, as JSON, the one object that a text holds.
func Object(data []byte, limits Limits) (json.RawMessage, error) {
	documents, err := parse(data, limits)
	if err != nil {
		return nil, err
	}
	if len(documents) == 1 {
		if object, ok := documents[0].value.(map[string]any); ok {
			return json.Marshal(object)
		}
	}
	return nil, errors.New(`must hold exactly one JSON or YAML object, such as {"region": "eu"}`)
}
