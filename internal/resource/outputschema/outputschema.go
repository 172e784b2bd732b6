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

// MaxResult is the most bytes of compact JSON that a run's status takes.
const MaxResult = 256 << 10

// Schema is a JSON Schema that has been checked.
type Schema struct{ resolved *jsonschema.Resolved }

// Compile checks a schema. Its error reads on from the name of the field.
func Compile(raw []byte) (*Schema, error) {
	resolved, err := tool.CompileSchema(raw)
	if err != nil {
		return nil, err
	}
	return &Schema{resolved: resolved}, nil
}

// Extract returns the JSON in an answer, compact and otherwise as it was written. If that does not
// fit, the error says why, in words for the model.
func (s *Schema) Extract(answer string) (json.RawMessage, error) {
	candidate := likeliest(answer)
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
	// Of a repeated key, a reader might take the value that was not validated.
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
