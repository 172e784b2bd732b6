package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// These phrases describe the calls of a rule that has no conditions.
const (
	anyPath      = "on any path"
	anyArguments = "with any arguments"
)

const maxShownCondition = 200

// askingRule is a rule that asks about a call, as a person is shown it.
type askingRule struct {
	v1alpha1.AskingRule
	// calls says which calls of the tool the rule asks about, such as "on paths inside docs".
	calls string
}

// askingRule describes the rule that gave one of this policy's verdicts.
func (p *Policy) askingRule(c *call, v Verdict) askingRule {
	place := strings.TrimPrefix(v.Rule, p.Name+" ")
	_, name := Cited(v.Rule)
	asking := askingRule{AskingRule: v1alpha1.AskingRule{Policy: p.Name, Rule: cmp.Or(name, place)}, calls: anyArguments}
	if c.tool.OnPath {
		asking.calls = anyPath
	}
	switch {
	case place == askingToEscalate:
		asking.calls = "with " + askingToEscalate
	case place == askingAboutGit:
		asking.calls = "on the files that decide what git executes"
	case strings.HasPrefix(place, "commands.rules["):
		asking.Message = v.Message
	case strings.HasPrefix(place, "gating.rules["):
		for _, r := range p.gatingRules() {
			if strings.HasPrefix(place, r.field) {
				asking.Message, asking.calls = r.message, cmp.Or(r.describeConditions(), asking.calls)
			}
		}
	}
	return asking
}

// describeConditions says which calls of its tools a rule matches, or returns "" for all.
func (r *gatingRule) describeConditions() string {
	var conditions []string
	if len(r.inside) > 0 {
		conditions = append(conditions, "inside "+r.inside.describe())
	}
	if len(r.outside) > 0 {
		conditions = append(conditions, "outside "+r.outside.describe())
	}
	description := strings.Join(conditions, " and ")
	if description != "" {
		description = "on paths " + description
	}
	if r.when != nil {
		description += " where " + text.Line(r.when.source, maxShownCondition)
	}
	return strings.TrimSpace(description)
}

func (d directories) describe() string {
	places := slices.Sorted(maps.Keys(d))
	if i := slices.Index(places, "."); i >= 0 {
		places[i] = "the workspace"
	}
	return strings.Join(places, ", ")
}

func (s *Scope) addAsking(rule askingRule) {
	if !slices.Contains(s.asking, rule) {
		s.asking = append(s.asking, rule)
	}
}

// Rules returns the rules that ask. A Scope that was read back from JSON has none.
func (s Scope) Rules() (rules []v1alpha1.AskingRule) {
	for _, rule := range s.asking {
		if !slices.Contains(rules, rule.AskingRule) {
			rules = append(rules, rule.AskingRule)
		}
	}
	return rules
}

// Describe says which later calls an approval for the run would cover, or returns "" for none.
func (s Scope) Describe() string {
	switch {
	case s.exact && s.digest == "":
		return ""
	case s.exact:
		return "later calls of " + s.tool + " with exactly the same arguments, whatever the files that it runs hold by then"
	case s.tool == tool.RunCommand:
		return s.describeCommands()
	}
	var calls []string
	for _, rule := range s.asking {
		if rule.calls == anyPath {
			calls = []string{anyPath}
			break
		}
		calls = append(calls, rule.calls)
	}
	return "later calls of " + s.tool + " " + cmp.Or(joinDistinct(calls, ", or "), anyArguments) + ", unless another rule asks"
}

func (s Scope) describeCommands() string {
	var programs []string
	for _, c := range s.causes {
		programs = append(programs, c.program)
	}
	description := "later commands, with any arguments that no other rule asks about"
	if slices.ContainsFunc(s.asking, func(rule askingRule) bool { return rule.Rule == askingToEscalate }) {
		description += ", also with " + askingToEscalate
	}
	return description + ", if they run only: " + joinDistinct(programs, ", ")
}

func joinDistinct(words []string, separator string) string {
	slices.Sort(words)
	return strings.Join(slices.DeleteFunc(slices.Compact(words), func(word string) bool { return word == "" }), separator)
}
