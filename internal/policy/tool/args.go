package tool

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	kubejson "sigs.k8s.io/json"
)

// Args are the arguments of one call, as ParseArgs decodes them.
type Args = map[string]any

// ParseArgs decodes a JSON object. Whole numbers become int64, so that a large id keeps its digits,
// and 1.0 is the same as 1.
func ParseArgs(raw []byte) (Args, error) {
	var args Args
	if err := kubejson.UnmarshalCaseSensitivePreserveInts(raw, &args); err != nil {
		return nil, err
	}
	return normalized(args), nil
}

// normalized returns a deep copy of args, with every whole number as an int64.
func normalized(args Args) Args {
	copied := make(Args, len(args))
	for key, value := range args {
		copied[key] = normalizedValue(value)
	}
	return copied
}

func normalizedValue(value any) any {
	const exact = 1 << 53
	switch value := value.(type) {
	case map[string]any:
		return normalized(value)
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = normalizedValue(item)
		}
		return copied
	case float64:
		if -exact <= value && value <= exact && value == float64(int64(value)) {
			return int64(value)
		}
	}
	return value
}

// Digest returns a checksum of args that does not depend on how their JSON was written.
func Digest(args Args) string {
	canonical, _ := json.Marshal(args) // Args come from JSON
	return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical))
}
