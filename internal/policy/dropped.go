package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// narrowingKeys restrict something by being there. An editor that takes the last entry of such a list
// leaves a bare key, and a merge patch turns that into a removal.
var narrowingKeys = []struct {
	path string
	// evenEmpty says that an empty list restricts too.
	evenEmpty bool
	// clusterOnly says that in a ToolPolicy the key grants.
	clusterOnly bool
}{
	{path: "permissions.allow", evenEmpty: true},
	{path: "permissions.allowPrefixes", evenEmpty: true},
	{path: "permissions.deny"},
	{path: "permissions.denyPrefixes"},
	{path: "permissions.approvalRequired"},
	{path: "gating.rules"},
	{path: "commands.rules"},
	{path: "sandbox.writable", evenEmpty: true},
	{path: "sandbox.hidden"},
	{path: "sandbox.backends"},
	{path: "approvals.approvers"},
	{path: "network.allow", evenEmpty: true, clusterOnly: true},
	{path: "runs.models", evenEmpty: true},
	{path: "runs.baseURLs", evenEmpty: true},
	{path: "runs.headers", evenEmpty: true},
	{path: "runs.images", evenEmpty: true},
	{path: "runs.mcpURLs", evenEmpty: true},
	{path: "runs.gitURLs", evenEmpty: true},
	{path: "runs.outputEndpoints", evenEmpty: true},
	{path: "runs.limits"},
}

// ruleConditions are the keys that narrow the rules of each list.
var ruleConditions = map[string][]string{
	"gating.rules":   {"tools", "categories", "inside", "outside", "when"},
	"commands.rules": {"commands", "subcommands", "flagsAny", "effectsAny", "readOnly"},
	"network.allow":  {"ports", "approvedOnly"},
}

// DroppedKeys returns the keys that narrowed a policy object and that its update merely leaves out.
func DroppedKeys(before, after []byte) (dropped []*field.Path) {
	old, updated := headOf(before), headOf(after)
	for _, key := range narrowingKeys {
		was := old.value(key.path)
		narrowed := filled(was) || key.evenEmpty && was != nil
		if narrowed && updated.value(key.path) == nil && (updated.cluster() || !key.clusterOnly) && updated.widensWithout(key.path, was) {
			dropped = append(dropped, specPath.Child(key.path))
		}
	}
	for _, list := range slices.Sorted(maps.Keys(ruleConditions)) {
		at, was, is := specPath.Child(list), rulesIn(old.value(list)), rulesIn(updated.value(list))
		dropped = slices.Concat(dropped, droppedByName(at, was, is, ruleConditions[list]), droppedConditions(at, was, is, ruleConditions[list]))
	}
	slices.SortFunc(dropped, func(a, b *field.Path) int { return strings.Compare(a.String(), b.String()) })
	return slices.CompactFunc(dropped, func(a, b *field.Path) bool { return a.String() == b.String() })
}

// widensWithout tells apart the few removals that can only tighten.
func (h head) widensWithout(path string, was any) bool {
	switch path {
	case "permissions.allow", "permissions.allowPrefixes":
		return h.value("permissions.allow") == nil && h.value("permissions.allowPrefixes") == nil
	case "gating.rules", "commands.rules":
		return slices.ContainsFunc(rulesIn(was), func(r rawRule) bool { return r["action"] != string(allow) })
	}
	return true
}

// droppedByName finds the conditions that a rule has lost while keeping its name, whatever else changed in it.
func droppedByName(list *field.Path, old, updated []rawRule, conditions []string) (dropped []*field.Path) {
	named := map[string]rawRule{}
	for _, r := range old {
		if name, _ := r["name"].(string); name != "" {
			named[name] = r
		}
	}
	for i, r := range updated {
		name, _ := r["name"].(string)
		for _, key := range conditions {
			if filled(named[name][key]) && !filled(r[key]) {
				dropped = append(dropped, list.Index(i).Child(key))
			}
		}
	}
	return dropped
}

// droppedConditions finds the new rules that are a vanished rule less some of its conditions. It
// disregards names, so that giving or changing one hides nothing.
func droppedConditions(list *field.Path, old, updated []rawRule, conditions []string) (dropped []*field.Path) {
	// fresh counts how many more rules of each text there now are.
	fresh, position := map[string]int{}, map[string]int{}
	for i, r := range updated {
		fresh[r.textWithout(nil)]++
		position[r.textWithout(nil)] = i
	}
	for _, r := range old {
		fresh[r.textWithout(nil)]--
	}
	for _, r := range old {
		if fresh[r.textWithout(nil)] >= 0 {
			continue
		}
		for _, keys := range subsets(slices.DeleteFunc(slices.Clone(conditions), func(key string) bool { return !filled(r[key]) })) {
			if wider := r.textWithout(keys); fresh[wider] > 0 {
				fresh[wider]--
				for _, key := range keys {
					dropped = append(dropped, list.Index(position[wider]).Child(key))
				}
				break
			}
		}
	}
	return dropped
}

func subsets(keys []string) [][]string {
	all := [][]string{nil}
	for _, key := range keys {
		for _, smaller := range all {
			all = append(all, append(slices.Clip(smaller), key))
		}
	}
	return all
}

// rawRule is an entry of a list of rules, which may be invalid.
type rawRule map[string]any

func rulesIn(value any) (rules []rawRule) {
	list, _ := value.([]any)
	for _, entry := range list {
		rule, _ := entry.(map[string]any)
		rules = append(rules, rule)
	}
	return rules
}

// textWithout is equal for rules that decide alike once these keys are gone.
func (r rawRule) textWithout(keys []string) string {
	rest := maps.Clone(r)
	maps.DeleteFunc(rest, func(key string, value any) bool {
		return key == "name" || key == "message" || !filled(value) || slices.Contains(keys, key)
	})
	encoded, _ := json.Marshal(rest) // it was decoded from JSON
	return string(encoded)
}

// value returns what the spec has at "BLOCK.KEY", or nil.
func (h head) value(path string) any {
	name, key, _ := strings.Cut(path, ".")
	var keys map[string]any
	_ = json.Unmarshal(h.Spec[name], &keys) // what is no mapping has no keys
	return keys[key]
}

func filled(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	}
	return value != nil && value != ""
}
