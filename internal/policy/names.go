package policy

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ruleNames checks the names of a policy's rules, and returns where the rule of each name stands.
func (c *compiler) ruleNames(spec *v1alpha1.PolicyRules) map[string]*field.Path {
	named := map[string]*field.Path{}
	add := func(rule *field.Path, name string) {
		switch at := rule.Child("name"); {
		case name == "":
		case len(validation.IsValidLabelValue(name)) > 0:
			c.Invalid(at, name, `must be at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end, such as no-ci-edits`)
		case isIndex(name):
			c.Invalid(at, name, "is a number, which would be taken for an index; add a letter")
		case named[name] != nil:
			c.Invalid(at, name, "is also the name of "+named[name].String()+"; give each rule its own")
		default:
			named[name] = rule
		}
	}
	if spec.Gating != nil {
		for i, r := range spec.Gating.Rules {
			add(specPath.Child("gating", "rules").Index(i), r.Name)
		}
	}
	if spec.Commands != nil {
		for i, r := range spec.Commands.Rules {
			add(specPath.Child("commands", "rules").Index(i), r.Name)
		}
	}
	return named
}

func isIndex(key string) bool { return strings.Trim(key, "0123456789") == "" }

// citation matches the start of a verdict's Rule or Reason.
var citation = regexp.MustCompile(`^((?:Cluster)?ToolPolicy/\S+) (?:(?:gating|commands)\.rules\[([^\]]+)\])?`)

// Cited returns the policy that a verdict's Rule cites, and the name of the rule. Either is empty if there is none.
func Cited(rule string) (policy, name string) {
	match := citation.FindStringSubmatch(rule)
	switch {
	case match == nil:
		return "", ""
	case isIndex(match[2]):
		return match[1], ""
	}
	return match[1], match[2]
}
