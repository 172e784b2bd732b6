package policy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

type namedRule struct {
	path    *field.Path
	content digest
}

type digest [sha256.Size]byte

func digestOf(value any) digest {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return sha256.Sum256(encoded)
}

// ruleNames checks the names of a policy's rules, and returns the rules by name.
func (c *compiler) ruleNames(spec *v1alpha1.PolicyRules) map[string]namedRule {
	named := map[string]namedRule{}
	add := func(path *field.Path, name string, rule any) {
		switch at := path.Child("name"); {
		case name == "":
		case len(validation.IsValidLabelValue(name)) > 0:
			c.Invalid(at, name, `must be at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end, such as no-ci-edits`)
		case isIndex(name):
			c.Invalid(at, name, "is a number, which would be taken for an index; add a letter")
		case named[name].path != nil:
			c.Invalid(at, name, "is also the name of "+named[name].path.String()+"; give each rule its own")
		default:
			named[name] = namedRule{path, digestOf(rule)}
		}
	}
	if spec.Gating != nil {
		for i, r := range spec.Gating.Rules {
			add(specPath.Child("gating", "rules").Index(i), r.Name, r)
		}
	}
	if spec.Commands != nil {
		for i, r := range spec.Commands.Rules {
			add(specPath.Child("commands", "rules").Index(i), r.Name, r)
		}
	}
	return named
}

func isIndex(key string) bool { return strings.Trim(key, "0123456789") == "" }

// citation matches the policy and the rule at the start of a verdict's Rule or Reason.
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

// Has reports whether the gate has the named policy, enforced or in Audit. If rule is not empty, the policy must
// also have a rule of that name.
func (g *Gate) Has(policy, rule string) bool {
	policies := slices.Concat(g.enforced, g.audited)
	for _, candidate := range g.candidates {
		policies = append(policies, candidate.own())
	}
	return slices.ContainsFunc(policies, func(p *Policy) bool {
		_, named := p.named[rule]
		return p != defaultPolicy && p.Name == policy && (rule == "" || named)
	})
}

// Basis returns a digest of the parts of the policies that an approval for the whole run depends on: the rules that
// ask, and all settings of the enforced policies except other rules and tests. It returns "" unless every asking
// rule has a name, because after an edit an index may refer to a different rule.
func (g *Gate) Basis(s Scope) string {
	var parts []digest
	for _, c := range s.causes {
		if c.rule == "" {
			continue
		}
		policy, name := Cited(c.rule)
		i := slices.IndexFunc(g.enforced, func(p *Policy) bool { return p.Name == policy })
		if i < 0 || name == "" {
			return ""
		}
		parts = append(parts, g.enforced[i].named[name].content)
	}
	if len(parts) == 0 {
		return ""
	}
	for _, p := range g.enforced {
		parts = append(parts, p.settings)
	}
	return fmt.Sprintf("%x", digestOf(parts))
}

// settings returns a digest of a policy's name and spec, without its gating rules, command rules and tests.
func (h rawPolicy) settings() digest {
	settings := map[string]any{"name": h.name()}
	for key, raw := range h.Spec {
		switch key {
		case "tests":
		case "gating", "commands":
			var keys map[string]json.RawMessage
			_ = json.Unmarshal(raw, &keys) // its shape has been checked
			delete(keys, "rules")
			if len(keys) > 0 {
				settings[key] = keys
			}
		default:
			settings[key] = raw
		}
	}
	return digestOf(settings)
}
