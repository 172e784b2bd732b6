package suggest

import (
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// whyRuledOut says why people's refusals rule out a candidate, or returns "".
//
// It is not enough that the policy would still ask about each refused call: another proposal may allow the rest of that call.
// So the candidate must not cover any part of one.
func (d *Decisions) whyRuledOut(c candidate) string {
	if d.isUnclear(c.tool) {
		return whyUnclear
	}
	covers, err := c.matcher()
	if err != nil {
		return whyTooWide
	}
	if slices.ContainsFunc(d.refused, covers) {
		return whyRefused
	}
	return ""
}

// isUnclear reports whether a refused call whose arguments are lost may bear on a tool. For a file tool, so may a command
// with a redirect, and another tool of its category.
func (d *Decisions) isUnclear(name string) bool {
	t, _ := tool.Find(builtinTools, name)
	return d.unclear[name] || t.OnPath && slices.ContainsFunc(builtinTools, func(other tool.Tool) bool {
		return d.unclear[other.Name] && (other.Name == tool.RunCommand || other.Category == t.Category)
	})
}

// matcher returns a function that reports whether a candidate may cover a part of a call. It asks a gate in which the
// candidate's rule is the only one, and blocks. Such a rule also matches other spellings, redirects and doubtful cases.
func (c candidate) matcher() (func(*recorded.Call) bool, error) {
	t, isBuiltin := tool.Find(builtinTools, c.tool)
	if !isBuiltin {
		// Defaults cannot be told apart here, so a refused call counts if none of the arguments that both have differs.
		return func(refused *recorded.Call) bool {
			call, _ := refused.ForGate() // Decisions.Add has parsed it.
			for name, value := range call.Args {
				if value != nil && c.allowed[name] != nil && string(toJSON(value)) != string(toJSON(c.allowed[name])) {
					return false
				}
			}
			return refused.Tool == c.tool
		}, nil
	}

	var gatingRules []v1alpha1.GatingRule
	var commandRules []v1alpha1.CommandRule
	if c.gating != nil {
		rule := *c.gating
		if t.OnPath { // A refusal to edit a file also speaks against writing it.
			rule.Tools, rule.Categories = nil, []v1alpha1.Category{v1alpha1.Category(t.Category)}
		}
		rule.Action = v1alpha1.ActionBlock
		gatingRules = append(gatingRules, rule)
	} else {
		rule := c.commands[len(c.commands)-1]
		rule.Action = v1alpha1.ActionBlock
		commandRules = append(commandRules, rule)
	}
	gate, err := draftOf(fmt.Sprintf(`{"profile": "full", "gating": %s, "commands": %s}`,
		toJSON(v1alpha1.Gating{Default: v1alpha1.ActionAllow, Rules: gatingRules}),
		toJSON(v1alpha1.Commands{Default: v1alpha1.ActionAllow, Rules: commandRules}))).gate(nil)
	return func(refused *recorded.Call) bool {
		call, _ := refused.ForGate() // Decisions.Add has parsed it.
		return citesRule(gate.Judge(call))
	}, err
}

func citesRule(v policy.Verdict) bool { return strings.Contains(v.Rule, ".rules[") }
