// Package record keeps decided Approvals small: in etcd, where they outlive their runs, and in the manager's cache.
package record

import (
	"encoding/json"
	"maps"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// How many bytes of each part a record keeps.
const (
	maxArguments   = 16 << 10
	maxPreview     = 2 << 10
	maxRehearsal   = 2 << 10
	maxAnnotations = 2 << 10
	shortestText   = 64
)

const notExact = "This record has only a shortened or escaped form of the arguments. " +
	"request.argumentsDigest identifies the exact ones, which were in the run's journal."

// Trim shortens the large parts of an Approval's request, and drops large annotations. It keeps the edit and the comment whole.
func Trim(a *v1alpha1.Approval) {
	request := &a.Spec.Request
	if request.ExactArguments != nil || len(request.Arguments.Raw) > maxArguments {
		request.Arguments.Raw = shorten(request.Arguments.Raw)
		request.ExactArguments = &v1alpha1.ExactArguments{Message: notExact, ConfigMaps: []string{}}
	}
	request.Preview = text.Cut(request.Preview, maxPreview)
	if sizeOf(request.Rehearsal) > maxRehearsal {
		request.Rehearsal = nil
	}
	if hasLargeAnnotations(a) {
		maps.DeleteFunc(a.Annotations, isForeign)
	}
	a.Spec.Trimmed = true
}

// isForeign reports whether an annotation is one that others than the manager may write.
func isForeign(key, _ string) bool { return !strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") }

func hasLargeAnnotations(a *v1alpha1.Approval) bool {
	size := 0
	for key, value := range a.Annotations {
		if isForeign(key, value) {
			size += len(key) + len(value)
		}
	}
	return size > maxAnnotations
}

// oversized reports whether Trim has anything to do. A request's exactArguments names ConfigMaps that go with the run.
func oversized(a *v1alpha1.Approval) bool {
	request := &a.Spec.Request
	return !a.Spec.Trimmed && (request.ExactArguments != nil || hasLargeAnnotations(a) ||
		len(request.Arguments.Raw) > maxArguments || len(request.Preview) > maxPreview || sizeOf(request.Rehearsal) > maxRehearsal)
}

// shorten cuts the longest texts first, so that a path or a command stays whole beside a large content.
func shorten(arguments []byte) []byte {
	if len(arguments) <= maxArguments {
		return arguments
	}
	if args, err := tool.ParseArgs(arguments); err == nil {
		for limit := maxArguments * 3 / 4; limit >= shortestText; limit /= 2 {
			if short, _ := json.Marshal(cutTexts(args, limit)); len(short) <= maxArguments { // they came as JSON
				return short
			}
		}
	}
	// There are too many values, so keep the start of their JSON. Encoding makes a byte at most six.
	short, _ := json.Marshal(map[string]string{"json": text.Cut(string(arguments), maxArguments/8)})
	return short
}

func cutTexts(value any, limit int) any {
	switch value := value.(type) {
	case string:
		return text.Cut(value, limit)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = cutTexts(item, limit)
		}
		return items
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[key] = cutTexts(item, limit)
		}
		return object
	}
	return value
}

func sizeOf(value any) int {
	encoded, _ := json.Marshal(value) // it came as JSON
	return len(encoded)
}
