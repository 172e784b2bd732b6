// Package outputschema finds, in a model's answer, the JSON that fits a run's outputSchema.
package outputschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	kubejson "sigs.k8s.io/json"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// MaxResult is the size, as compact JSON, of the largest result that a run's status stores.
const MaxResult = 256 << 10

// Schema is a JSON Schema that has been checked.
type Schema struct{ resolved *jsonschema.Resolved }

// Compile checks a schema. The caller puts the name of the field before the error's message.
func Compile(raw []byte) (*Schema, error) {
	resolved, err := tool.CompileSchema(raw)
	if err != nil {
		return nil, err
	}
	return &Schema{resolved: resolved}, nil
}

// Extract returns the JSON in an answer, compacted and otherwise as it was written. If the JSON does not match the schema,
// the error says why, and is meant to be sent to the model.
func (s *Schema) Extract(answer string) (json.RawMessage, error) {
	candidate := findJSON(answer)
	if candidate == "" {
		return nil, errors.New("it holds no JSON")
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(candidate)); err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	}
	if compact.Len() > MaxResult {
		return nil, fmt.Errorf("it has %d bytes, and at most %d are kept; write the bulk to files, and name them in the answer", compact.Len(), MaxResult)
	}
	// Duplicate keys are refused, because a reader of the result might take the value that was not validated.
	var value any
	repeated, err := kubejson.UnmarshalStrict(compact.Bytes(), &value, kubejson.DisallowDuplicateFields)
	if err := errors.Join(append(repeated, err)...); err != nil {
		return nil, fmt.Errorf("it is not usable JSON: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return nil, err
	}
	return compact.Bytes(), nil
}
