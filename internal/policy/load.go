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

// LoadGateWith is LoadGate for a caller that remembers the results of Load.
func LoadGateWith(load func([]byte) (*Policy, field.ErrorList), objects []json.RawMessage, unattended bool) (*Gate, error) {
	var policies []*Policy
	for _, raw := range objects {
		p, errs := load(raw)
		if len(errs) == 0 {
			policies = append(policies, p)
		} else if h := headOf(raw); !h.audit() { // a guardrail in Audit changes nothing, even by being invalid
			return nil, fmt.Errorf("%s: %w", h.name(), errs.ToAggregate())
		}
	}
	return NewGate(policies, unattended)
}

// WithoutAudit returns the policy objects other than the guardrails in Audit.
func WithoutAudit(objects []json.RawMessage) []json.RawMessage {
	return slices.DeleteFunc(slices.Clone(objects), func(raw json.RawMessage) bool { return headOf(raw).audit() })
}

// LoadCandidates returns the valid policies among objects. A candidate changes nothing, even by being invalid.
func LoadCandidates(load func([]byte) (*Policy, field.ErrorList), objects []json.RawMessage) (candidates []*Policy) {
	for _, raw := range objects {
		if p, errs := load(raw); len(errs) == 0 && !p.Cluster {
			candidates = append(candidates, p)
		}
	}
	return candidates
}

// Compile reads a policy object of either kind from its raw JSON. Decoding into the API's types first
// would drop the very mistakes that it has to refuse. It runs no tests: use Load for a policy to enforce.
func Compile(raw []byte) (*Policy, field.ErrorList) {
	p, errs := compile(raw)
	if len(errs) > 0 {
		return nil, errs
	}
	return p, nil
}

// compile also returns a policy beside errors, but then only its Dead may be used.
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
	c.findSlips(d)
	if len(c.Errors) == 0 {
		c.lint()
		c.lintDefeated()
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

// head is what can be read of even a malformed policy.
type head struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     map[string]json.RawMessage
}

func headOf(raw []byte) (h head) {
	_ = json.Unmarshal(raw, &h) // what cannot be read stays empty, and decode says why
	return h
}

func (h head) cluster() bool { return h.Kind == v1alpha1.ClusterToolPolicyKind }

func (h head) audit() bool {
	return h.cluster() && string(h.Spec["enforcement"]) == `"`+string(v1alpha1.EnforcementAudit)+`"`
}

func (h head) name() string {
	return text.Line(cmp.Or(h.Kind, v1alpha1.ToolPolicyKind)+"/"+h.Metadata.Name, 300)
}

// document is a policy whose shape is right. Which spec is set depends on its kind.
type document struct {
	head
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

	d := &document{head: headOf(raw)}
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
