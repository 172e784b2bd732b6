package policies

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/policy"
)

// object is a policy of either kind, stored or edited. Its exported fields are decoded leniently, and are only for display.
// Verdicts come from raw, where a misspelt key is an error.
type object struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Spec     spec
	Status   v1alpha1.PolicyStatus

	raw json.RawMessage
	// An edited copy is already compiled, and replaces the stored policy of this name.
	compiled *policy.Policy
	replaces string
}

// spec has the fields of both kinds.
type spec struct {
	v1alpha1.ToolPolicySpec
	NamespaceSelector *metav1.LabelSelector
	Runs              *v1alpha1.RunRules
}

// named returns an empty policy. Without a namespace, it is a ClusterToolPolicy.
func named(namespace, name string) *object {
	o := &object{Kind: v1alpha1.ToolPolicyKind, Metadata: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if namespace == "" {
		o.Kind = v1alpha1.ClusterToolPolicyKind
	}
	return o
}

func read(ctx context.Context, c *client.Client, namespace, name string) (*object, error) {
	get := c.In(namespace).ToolPolicyJSON
	if namespace == "" {
		get = c.ClusterToolPolicyJSON
	}
	raw, err := get(ctx, name)
	return parse(raw), err
}

func parse(raw json.RawMessage) *object {
	o := &object{raw: raw}
	_ = json.Unmarshal(raw, o) // Compiling reports what is malformed.
	return o
}

func (o *object) isCluster() bool { return o.Kind == v1alpha1.ClusterToolPolicyKind }

func (o *object) inAudit() bool { return o.Spec.Enforcement == v1alpha1.EnforcementAudit }

// cited returns the name that verdicts give the policy.
func (o *object) cited() string { return o.Kind + "/" + o.Metadata.Name }

func (o *object) path() string {
	if o.isCluster() {
		return consolepath.ClusterPolicy(o.Metadata.Name)
	}
	return consolepath.Policy(o.Metadata.Namespace, o.Metadata.Name)
}

// problems returns why the policy does not load. It evaluates no condition, so it needs no limit.
func (o *object) problems() []problem {
	_, errs := policy.Compile(o.raw)
	return problemsOf(errs, func(string) int { return 0 })
}

// load compiles the policy as the manager does.
func (o *object) load() (*policy.Policy, error) {
	if o.compiled != nil {
		return o.compiled, nil
	}
	p, errs := policy.Load(o.raw)
	if len(errs) > 0 {
		return nil, web.BadInput("%s is not valid, so no call gets a verdict under it until it is corrected: %v", o.cited(), errs[0])
	}
	return p, nil
}

// state returns what the manager says of the policy as it is now.
func (o *object) state() (view.Tone, string) {
	ready := meta.FindStatusCondition(o.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil || o.Status.ObservedGeneration != o.Metadata.Generation:
		return view.Neutral, "Not checked yet"
	case ready.Status != metav1.ConditionTrue:
		return view.Bad, "Invalid"
	case len(o.Status.Warnings) > 0:
		return view.Warning, "Has warnings"
	}
	return view.Good, "Ready"
}
