package manifest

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
	policyKinds = []string{"ToolPolicy", "ClusterToolPolicy"}
	wantedKinds = []string{"ToolPolicy", "ClusterToolPolicy", "ToolPolicyList", "ClusterToolPolicyList"}
)

// policiesIn returns the policies that a decoded value is or lists.
func policiesIn(value any) ([]Policy, error) {
	if array, ok := value.([]any); ok {
		if found, err := policiesInItems(array, ""); err != nil || len(found) > 0 {
			return nil, errors.New(`kubectl takes no bare list of policies; put "---" between them, or use kind: List`)
		}
	}
	object, _ := value.(map[string]any)
	apiVersion, kind := header(object, "apiVersion"), header(object, "kind")
	if err := checkType(apiVersion, kind); err != nil {
		return nil, err
	}
	if slices.Contains(policyKinds, kind) {
		metadata, _ := object["metadata"].(map[string]any)
		raw, err := json.Marshal(object)
		return []Policy{{Kind: kind, Name: header(metadata, "name"), JSON: raw, Stored: header(metadata, "uid") != ""}}, err
	}
	items, isList := object["items"].([]any)
	if _, given := object["items"]; (kind == "List" || slices.Contains(wantedKinds, kind)) && (!given || !isList && object["items"] != nil) {
		return nil, fmt.Errorf("items: a %s must have a list of objects here", kind)
	}
	if !slices.Contains(wantedKinds, kind) {
		kind = ""
	}
	return policiesInItems(items, strings.TrimSuffix(kind, "List"))
}

// policiesInItems gives impliedKind, if set, to the items that name no type, as the API server's own lists may not.
func policiesInItems(items []any, impliedKind string) ([]Policy, error) {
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

// header returns a string field. It also finds the key in another letter case, so that such a policy
// goes on to be refused by name.
func header(object map[string]any, key string) string {
	value, _ := object[key].(string)
	for other := range object {
		if value == "" && strings.EqualFold(other, key) {
			value, _ = object[other].(string)
		}
	}
	return value
}

// checkType refuses what was probably meant as a policy but would be passed over.
func checkType(apiVersion, kind string) error {
	want := v1alpha1.GroupVersion
	if slices.Contains(wantedKinds, kind) {
		if apiVersion != want.String() {
			return fmt.Errorf("apiVersion: %.100q is wrong for a %s; use %s", apiVersion, kind, want)
		}
		return nil
	}
	group, _, _ := strings.Cut(apiVersion, "/")
	ours := near(group, want.Group)
	foreign := !ours && strings.Contains(group, ".")
	resembles := slices.ContainsFunc(wantedKinds, func(wanted string) bool {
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
