package suggest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// draft is a valid ToolPolicy object, as JSON.
type draft json.RawMessage

func draftOf(spec string) draft {
	return draft(`{"kind": "ToolPolicy", "metadata": {"name": "draft"}, "spec": ` + spec + `}`)
}

// standIn returns what takes the place of a policy that is not at hand: one in which a block asks about all that it
// judges, except commands that only read.
func standIn(block string) draft {
	if block == commandsBlock {
		return draftOf(`{"profile": "full", "permissions": {"mode": "permissive"},
			"commands": {"default": "approve", "rules": [{"readOnly": true, "action": "allow"}]}}`)
	}
	return draftOf(`{"profile": "full", "gating": {"default": "approve"}}`)
}

// gate returns the gate of an attended run under the draft.
func (d draft) gate(guardrails []*policy.Policy) (*policy.Gate, error) {
	p, errs := policy.Load(d)
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return policy.NewGate(append(slices.Clone(guardrails), p.Enforced()), false)
}

func (d draft) rules(block string) []gjson.Result {
	return gjson.GetBytes(d, "spec."+block+".rules").Array()
}

// indexOf returns the index of the rule that verdicts cite by key. For the key "" of a default, that is the end of the list.
func (d draft) indexOf(block, key string) int {
	rules := d.rules(block)
	if i, err := strconv.Atoi(key); err == nil {
		return min(i, len(rules))
	}
	if i := slices.IndexFunc(rules, func(rule gjson.Result) bool { return key != "" && rule.Get("name").Str == key }); i >= 0 {
		return i
	}
	return len(rules)
}

func (d draft) hasName(name string) bool {
	return slices.ContainsFunc(slices.Concat(d.rules(gatingBlock), d.rules(commandsBlock)), func(rule gjson.Result) bool { return rule.Get("name").Str == name })
}

// with returns the draft with more rules at an index, and more tests. It fails where admission would.
func (d draft) with(block string, index int, rules, tests []json.RawMessage) (draft, error) {
	var object, spec, section map[string]json.RawMessage
	var oldRules, oldTests []json.RawMessage
	// The draft is valid, so an error only means that a key is missing.
	_ = json.Unmarshal(d, &object)
	_ = json.Unmarshal(object["spec"], &spec)
	_ = json.Unmarshal(spec[block], &section)
	_ = json.Unmarshal(section["rules"], &oldRules)
	_ = json.Unmarshal(spec["tests"], &oldTests)
	spec = set(spec, block, set(section, "rules", slices.Insert(oldRules, index, rules...)))
	if len(tests) > 0 {
		spec = set(spec, "tests", append(oldTests, tests...))
	}
	changed := toJSON(set(object, "spec", spec))
	if _, errs := policy.Admit(changed, d); len(errs) > 0 {
		return nil, fmt.Errorf("the policy would be refused: %w", errs[0])
	}
	return draft(changed), nil
}

func set(object map[string]json.RawMessage, key string, value any) map[string]json.RawMessage {
	if object == nil {
		object = map[string]json.RawMessage{}
	}
	object[key] = toJSON(value)
	return object
}

// restrictsAfter reports whether a rule after the index may ask about or block some of what a candidate allows. The candidate
// would hide that rule.
func (d draft) restrictsAfter(block string, index int, c candidate) bool {
	rules := d.rules(block)
	return slices.ContainsFunc(rules[min(index+1, len(rules)):], func(rule gjson.Result) bool {
		list, name := rule.Get("tools"), c.tool
		if block == commandsBlock {
			list, name = rule.Get("commands"), c.commands[0].Commands[0]
		}
		mayName := func(entry gjson.Result) bool {
			_, isBuiltin := tool.Find(builtinTools, entry.Str)
			// An entry of tools that is not built in may be an alias. Programs have aliases with a version.
			return strings.HasPrefix(entry.Str, name) || strings.HasPrefix(name, entry.Str) ||
				strings.ContainsAny(entry.Str, "*?[") || block == gatingBlock && !isBuiltin
		}
		return rule.Get("action").Str != string(v1alpha1.ActionAllow) && (!list.Exists() || slices.ContainsFunc(list.Array(), mayName))
	})
}

var builtinTools = tool.Builtin()
