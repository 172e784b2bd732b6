package policystore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// MaxCandidates limits the ToolPolicies in Audit that a run evaluates, because each one evaluates every call again.
const MaxCandidates = 4

// InAudit reports whether a policy, valid or not, has enforcement: Audit.
func InAudit(object *unstructured.Unstructured) bool {
	enforcement, _, _ := unstructured.NestedString(object.Object, "spec", "enforcement")
	return enforcement == string(v1alpha1.EnforcementAudit)
}

// WithCandidates is like For, and adds the run's candidates: first those for the run's policy, then those for the whole
// namespace, each sorted by name.
func WithCandidates(ctx context.Context, reader client.Reader, run *v1alpha1.AgentRun) (Policies, error) {
	policies, err := For(ctx, reader, run)
	if err != nil || policies.Hold != "" {
		return policies, err
	}
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.ToolPolicyKind + "List"))
	if err := reader.List(ctx, &list, client.InNamespace(run.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return Policies{}, fmt.Errorf("listing ToolPolicies: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b unstructured.Unstructured) int { return strings.Compare(a.GetName(), b.GetName()) })

	var targeted, general []*unstructured.Unstructured
	for i := range list.Items {
		object := &list.Items[i]
		switch target, _, _ := unstructured.NestedString(object.Object, "spec", "candidateFor", "name"); {
		case !InAudit(object):
		case target == "":
			general = append(general, object)
		case run.Spec.PolicyRef != nil && run.Spec.PolicyRef.Name == target:
			targeted = append(targeted, object)
		}
	}
	for i, object := range slices.Concat(targeted, general) {
		if i >= MaxCandidates {
			policies.LeftOut = append(policies.LeftOut, object.GetName())
			continue
		}
		raw, err := Encode(object)
		if err != nil {
			return Policies{}, err
		}
		policies.Candidates = append(policies.Candidates, raw)
	}
	return policies, nil
}
