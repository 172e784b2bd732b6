package policies

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// The API server sorts keys. People write these first and last, in this order.
var (
	firstKeys = strings.Fields(`apiVersion kind metadata name namespace description enforcement candidateFor namespaceSelector profile permissions
		default unparseable gating tool tools categories commands subcommands host`)
	lastKeys = strings.Fields("action message expect rules tests")
)

var (
	// plainText leaves out all that kubectl could take for a number or a date. The encoder adds any quotes that the syntax needs.
	plainText = regexp.MustCompile(`^[A-Za-z][ -~]*$`)
	// oldBoolean matches what only YAML 1.1, which kubectl reads, takes for true or false.
	oldBoolean = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$`)
)

// maxFlow is about how long a list may be, in bytes, to stand on one line.
const maxFlow = 70

// gitYAML returns a stored policy without what the cluster has added to it. Keys that this release does not know are kept.
func gitYAML(raw json.RawMessage) (string, error) {
	var manifest map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&manifest); err != nil {
		return "", fmt.Errorf("reading the policy: %w", err)
	}
	delete(manifest, "status")
	metadata, _ := manifest["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, v1alpha1.AdmittedAnnotation)
	maps.DeleteFunc(metadata, func(key string, _ any) bool {
		return key != "name" && key != "namespace" && key != "labels" && (key != "annotations" || len(annotations) == 0)
	})
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(nodeOf(manifest)), encoder.Close())
	return text.Escape(out.String()), err // Invisible characters are all within double quotes, where an escape means the same.
}

func nodeOf(value any) *yaml.Node {
	switch value := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.SortedFunc(maps.Keys(value), compareKeys) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(value[key]))
		}
		return node
	case []any:
		node, length := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}, 0
		for _, item := range value {
			child := nodeOf(item)
			node.Content, length = append(node.Content, child), length+len(child.Value)+len(", ")
			if child.Kind != yaml.ScalarNode || length > maxFlow {
				node.Style = 0
			}
		}
		return node
	case string:
		node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
		if !plainText.MatchString(value) || oldBoolean.MatchString(value) {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node
	}
	encoded, _ := json.Marshal(value) // It is a number, true, false or null.
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(encoded)}
}

func compareKeys(a, b string) int {
	rank := func(key string) int {
		if i := slices.Index(firstKeys, key); i >= 0 {
			return i - len(firstKeys)
		}
		return 1 + slices.Index(lastKeys, key)
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
}
