package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// MaxBytes is the size, as JSON, of the largest spec that loads.
const MaxBytes = 512 << 10

var specPath = field.NewPath("spec")

// LoadGate returns the gate of a run under the policy objects that apply to it.
func LoadGate(objects []json.RawMessage, unattended bool) (*Gate, error) {
	return LoadGateWith(Load, objects, unattended)
}

// LoadGateWith is LoadGate for a caller that caches the results of Load.
func LoadGateWith(load func([]byte) (*Policy, field.ErrorList), objects []json.RawMessage, unattended bool) (*Gate, error) {
	var policies []*Policy
	for _, raw := range objects {
		p, errs := load(raw)
		if len(errs) == 0 {
			policies = append(policies, p)
		} else if h := parseRaw(raw); !h.audit() { // an invalid guardrail in Audit must not stop a run
			return nil, fmt.Errorf("%s: %w", h.name(), errs.ToAggregate())
		}
	}
	return NewGate(policies, unattended)
}

// WithoutAudit returns the policy objects other than the guardrails in Audit.
func WithoutAudit(objects []json.RawMessage) []json.RawMessage {
	return slices.DeleteFunc(slices.Clone(objects), func(raw json.RawMessage) bool { return parseRaw(raw).audit() })
}

// LoadCandidates returns the valid ToolPolicies among objects. It skips the rest, because a candidate must never
// affect a run.
func LoadCandidates(load func([]byte) (*Policy, field.ErrorList), objects []json.RawMessage) (candidates []*Policy) {
	for _, raw := range objects {
		if p, errs := load(raw); len(errs) == 0 && !p.Cluster {
			candidates = append(candidates, p)
		}
	}
	return candidates
}

// Compile reads a policy object of either kind from its raw JSON, because decoding into the API types first would
// drop unknown keys, which must be refused. Compile does not run spec.tests: use Load for a policy to enforce.
func Compile(raw []byte) (*Policy, field.ErrorList) {
	p, errs := compile(raw)
	if len(errs) > 0 {
		return nil, errs
	}
	return p, nil
}

// compile returns a policy even with errors. Only the policy's Dead field is then valid.
func compile(raw []byte) (*Policy, field.ErrorList) {
	d, errs := decode(raw)
	if len(errs) > 0 {
		return &Policy{}, errs
	}
	c := newCompiler(d.name(), d.cluster())
	if d.cluster() {
		c.clusterPolicy(&d.clusterSpec)
	} else {
		c.toolPolicy(&d.spec)
	}
	c.findTypos(d)
	if len(c.Errors) == 0 {
		c.lint()
		c.lintSandboxConflicts()
	}
	c.policy.settings = d.settings()
	c.policy.Warnings, c.policy.Dead = c.Warnings, c.DeadEntries
	return c.policy, c.Errors
}

// CheckShape checks only the keys and the types of a policy object.
func CheckShape(raw []byte) field.ErrorList {
	_, errs := decode(raw)
	return errs
}

// rawPolicy holds the parts of a policy object that can be read even if the spec is malformed.
type rawPolicy struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     map[string]json.RawMessage
}

func parseRaw(raw []byte) (h rawPolicy) {
	_ = json.Unmarshal(raw, &h) // decode reports malformed JSON
	return h
}

func (h rawPolicy) cluster() bool { return h.Kind == v1alpha1.ClusterToolPolicyKind }

func (h rawPolicy) audit() bool {
	return h.cluster() && string(h.Spec["enforcement"]) == `"`+string(v1alpha1.EnforcementAudit)+`"`
}

func (h rawPolicy) name() string {
	return text.Line(cmp.Or(h.Kind, v1alpha1.ToolPolicyKind)+"/"+h.Metadata.Name, 300)
}

// document is a policy object whose keys and types are valid. Its kind decides which of the two specs is set.
type document struct {
	rawPolicy
	spec        v1alpha1.ToolPolicySpec
	clusterSpec v1alpha1.ClusterToolPolicySpec
}

func decode(raw []byte) (*document, field.ErrorList) {
	var c strict.Checker
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(raw, &keys); err != nil {
		c.Problem(specPath, "%v", err)
	}
	if !c.AtMost(specPath, len(keys["spec"]), MaxBytes, "bytes") {
		return nil, c.Errors
	}
	valid := []string{"apiVersion", "kind", "metadata", "spec", "status"}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(valid, key) {
			err := strict.UnknownKey(nil, key, valid)
			err.Detail += " (a policy's settings are indented under spec)"
			c.Errors = append(c.Errors, err)
		}
	}

	d := &document{rawPolicy: parseRaw(raw)}
	var into any = &d.spec
	if d.cluster() {
		into = &d.clusterSpec
	}
	if spec := keys["spec"]; spec != nil && string(spec) != "null" {
		c.Errors = append(c.Errors, strict.Decode(spec, into, specPath)...)
	}
	for _, err := range c.Errors {
		if kind, misplaced := keysOfOneKind[err.Field]; misplaced && (kind == v1alpha1.ClusterToolPolicyKind) != d.cluster() {
			err.Detail = "belongs in a " + kind + "; move it there"
		}
	}
	return d, c.Errors
}

var keysOfOneKind = map[string]string{
	"spec.customTools":       v1alpha1.ToolPolicyKind,
	"spec.candidateFor":      v1alpha1.ToolPolicyKind,
	"spec.mcpServers":        v1alpha1.ToolPolicyKind,
	"spec.namespaceSelector": v1alpha1.ClusterToolPolicyKind,
	"spec.runs":              v1alpha1.ClusterToolPolicyKind,
}
