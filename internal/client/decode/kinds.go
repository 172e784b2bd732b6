package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

var (
	policyKinds        = []string{"ToolPolicy", "ClusterToolPolicy"}
	policyAndListKinds = []string{"ToolPolicy", "ClusterToolPolicy", "ToolPolicyList", "ClusterToolPolicyList"}
)

// policiesIn returns the policies that a decoded value is or lists.
func policiesIn(value any) ([]Policy, error) {
	if array, ok := value.([]any); ok {
		if found, err := policiesInList(array, ""); err != nil || len(found) > 0 {
			return nil, errors.New(`kubectl takes no bare list of policies; put "---" between them, or use kind: List`)
		}
	}
	object, _ := value.(map[string]any)
	apiVersion, kind := stringField(object, "apiVersion"), stringField(object, "kind")
	if err := checkType(apiVersion, kind); err != nil {
		return nil, err
	}
	if slices.Contains(policyKinds, kind) {
		metadata, _ := object["metadata"].(map[string]any)
		raw, err := json.Marshal(object)
		return []Policy{{Kind: kind, Name: stringField(metadata, "name"), JSON: raw, Stored: stringField(metadata, "uid") != ""}}, err
	}
	items, isList := object["items"].([]any)
	if _, given := object["items"]; (kind == "List" || slices.Contains(policyAndListKinds, kind)) && (!given || !isList && object["items"] != nil) {
		return nil, fmt.Errorf("items: a %s must have a list of objects here", kind)
	}
	if !slices.Contains(policyAndListKinds, kind) {
		kind = ""
	}
	return policiesInList(items, strings.TrimSuffix(kind, "List"))
}

// policiesInList returns the policies among the items of a list. An item with no kind gets impliedKind, if that is set,
// because the API server may leave the kind out of a typed list's items.
func policiesInList(items []any, impliedKind string) ([]Policy, error) {
	var policies []Policy
	for i, item := range items {
		if object, ok := item.(map[string]any); ok && impliedKind != "" && object["kind"] == nil && object["apiVersion"] == nil {
			object["apiVersion"], object["kind"] = v1alpha1.GroupVersion.String(), impliedKind
		}
		found, err := policiesIn(item)
		if err != nil {
			return nil, fmt.Errorf("items[%d]: %w", i, err)
		}
		policies = append(policies, found...)
	}
	return policies, nil
}

// stringField returns the value of a key, in any letter case. A policy with "Kind:" is thus recognised, and validation
// refuses the key, where otherwise the policy would be skipped.
func stringField(object map[string]any, key string) string {
	value, _ := object[key].(string)
	for other := range object {
		if value == "" && strings.EqualFold(other, key) {
			value, _ = object[other].(string)
		}
	}
	return value
}

// checkType refuses a wrong apiVersion or kind in an object that was probably meant as a policy.
func checkType(apiVersion, kind string) error {
	want := v1alpha1.GroupVersion
	if slices.Contains(policyAndListKinds, kind) {
		if apiVersion != want.String() {
			return fmt.Errorf("apiVersion: %.100q is wrong for a %s; use %s", apiVersion, kind, want)
		}
		return nil
	}
	group, _, _ := strings.Cut(apiVersion, "/")
	ours := near(group, want.Group)
	foreign := !ours && strings.Contains(group, ".")
	resembles := slices.ContainsFunc(policyAndListKinds, func(wanted string) bool {
		return strings.EqualFold(kind, wanted) || !foreign && near(strings.Replace(kind, "icies", "icy", 1), wanted)
	})
	if resembles || ours && !strings.HasPrefix(kind, "Agent") && !strings.HasPrefix(kind, "Approval") && kind != "List" {
		return fmt.Errorf("kind: %.100q is not a kind of policy; %s", kind, text.Suggest(kind, policyKinds))
	}
	return nil
}

func near(word, wanted string) bool {
	const typos = 2
	return len(word) <= len(wanted)+typos && levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(wanted)) <= typos
}
