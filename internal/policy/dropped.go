package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// narrowingKeys are the keys whose presence restricts something. They are easy to remove by accident: deleting the
// last entry of a YAML list leaves a null, and a merge patch treats null as a removal of the key.
var narrowingKeys = []struct {
	path string
	// evenEmpty is set if an empty list restricts too.
	evenEmpty bool
	// clusterOnly is set if the key restricts only in a ClusterToolPolicy. In a ToolPolicy it grants.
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
	{path: "publishing.action"},
	{path: "publishing.protected"},
	{path: "network.allow", evenEmpty: true, clusterOnly: true},
	{path: "runs.models", evenEmpty: true},
	{path: "runs.baseURLs", evenEmpty: true},
	{path: "runs.headers", evenEmpty: true},
	{path: "runs.images", evenEmpty: true},
	{path: "runs.harnesses", evenEmpty: true},
	{path: "runs.harnessImages", evenEmpty: true},
	{path: "runs.mcpURLs", evenEmpty: true},
	{path: "runs.gitURLs", evenEmpty: true},
	{path: "runs.forges", evenEmpty: true},
	{path: "runs.outputEndpoints", evenEmpty: true},
	{path: "runs.limits"},
}

// ruleConditions are the keys that narrow the rules of each list.
var ruleConditions = map[string][]string{
	"gating.rules":   {"tools", "categories", "inside", "outside", "when"},
	"commands.rules": {"commands", "subcommands", "flagsAny", "effectsAny", "readOnly"},
	"network.allow":  {"ports", "approvedOnly", "methods", "pathPrefixes"},
}

// DroppedKeys returns the restricting keys that a policy object had before an update, and that the update leaves
// out.
func DroppedKeys(before, after []byte) (dropped []*field.Path) {
	old, updated := parseRaw(before), parseRaw(after)
	for _, key := range narrowingKeys {
		was := old.value(key.path)
		narrowed := nonEmpty(was) || key.evenEmpty && was != nil
		if narrowed && updated.value(key.path) == nil && (updated.cluster() || !key.clusterOnly) && updated.widensWithout(key.path, was) {
			dropped = append(dropped, specPath.Child(key.path))
		}
	}
	// Even an empty block makes a guardrail ask about the default protected files.
	inPublishing := func(path *field.Path) bool { return strings.HasPrefix(path.String(), "spec.publishing.") }
	if updated.cluster() && old.has("publishing") && !updated.has("publishing") && !slices.ContainsFunc(dropped, inPublishing) {
		dropped = append(dropped, specPath.Child("publishing"))
	}
	for _, list := range slices.Sorted(maps.Keys(ruleConditions)) {
		at, was, is := specPath.Child(list), rulesIn(old.value(list)), rulesIn(updated.value(list))
		dropped = slices.Concat(dropped, droppedByName(at, was, is, ruleConditions[list]), droppedConditions(at, was, is, ruleConditions[list]))
	}
	slices.SortFunc(dropped, func(a, b *field.Path) int { return strings.Compare(a.String(), b.String()) })
	return slices.CompactFunc(dropped, func(a, b *field.Path) bool { return a.String() == b.String() })
}

// LowersRequired reports whether an update of a policy object lowers approvals.required, or removes a number above 1.
func LowersRequired(before, after []byte) bool {
	was, _ := parseRaw(before).value("approvals.required").(float64)
	is, _ := parseRaw(after).value("approvals.required").(float64)
	return was > max(is, 1)
}

// widensWithout reports whether removing a key can loosen the policy. A few removals can only tighten it.
func (h rawPolicy) widensWithout(path string, was any) bool {
	switch path {
	case "permissions.allow", "permissions.allowPrefixes":
		return h.value("permissions.allow") == nil && h.value("permissions.allowPrefixes") == nil
	case "publishing.action":
		return was == string(block) || was == string(approve) && h.cluster()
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
			if nonEmpty(named[name][key]) && !nonEmpty(r[key]) {
				dropped = append(dropped, list.Index(i).Child(key))
			}
		}
	}
	return dropped
}

// droppedConditions finds each new rule that equals a removed rule except for some missing conditions. It ignores
// rule names, so that renaming a rule does not hide the loss.
func droppedConditions(list *field.Path, old, updated []rawRule, conditions []string) (dropped []*field.Path) {
	// gained is, for each rule text, its count after the update minus its count before.
	gained, position := map[string]int{}, map[string]int{}
	for i, r := range updated {
		gained[r.textWithout(nil)]++
		position[r.textWithout(nil)] = i
	}
	for _, r := range old {
		gained[r.textWithout(nil)]--
	}
	for _, r := range old {
		if gained[r.textWithout(nil)] >= 0 {
			continue
		}
		for _, keys := range subsets(slices.DeleteFunc(slices.Clone(conditions), func(key string) bool { return !nonEmpty(r[key]) })) {
			if wider := r.textWithout(keys); gained[wider] > 0 {
				gained[wider]--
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

// textWithout returns a canonical text of the rule without the given keys. Rules that decide alike have the same
// text.
func (r rawRule) textWithout(keys []string) string {
	rest := maps.Clone(r)
	maps.DeleteFunc(rest, func(key string, value any) bool {
		return key == "name" || key == "message" || !nonEmpty(value) || slices.Contains(keys, key)
	})
	encoded, _ := json.Marshal(rest) // it was decoded from JSON
	return string(encoded)
}

func (h rawPolicy) has(block string) bool {
	return h.Spec[block] != nil && string(h.Spec[block]) != "null"
}

// value returns what the spec has at "BLOCK.KEY", or nil.
func (h rawPolicy) value(path string) any {
	name, key, _ := strings.Cut(path, ".")
	var keys map[string]any
	_ = json.Unmarshal(h.Spec[name], &keys) // a value that is not a mapping has no keys
	return keys[key]
}

func nonEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	}
	return value != nil && value != ""
}
