// Package policystore reads policies from the cluster. It reads them as unstructured objects, since
// the API's Go types would drop a misspelt key and so widen the rule that holds it.
package policystore

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
)

// ToolPolicy returns an empty object of that kind, to read into or to watch.
func ToolPolicy() *unstructured.Unstructured { return ofKind(v1alpha1.ToolPolicyKind) }

// ClusterToolPolicy returns an empty object of that kind, to read into or to watch.
func ClusterToolPolicy() *unstructured.Unstructured { return ofKind(v1alpha1.ClusterToolPolicyKind) }

// Namespace returns an empty namespace, to read into or to watch. Only its labels matter.
func Namespace() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
}

func ofKind(kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	return object
}

// Policies are the policies that apply to a run.
type Policies struct {
	// Objects are ready for policy.LoadGate.
	Objects []json.RawMessage
	// Versions has the version of each object.
	Versions []journal.PolicyVersion
	// Hold, if set, says why the run must wait: its policy is missing or in Audit. Reason is the reason for the run's
	// conditions.
	Hold, Reason string
	// Candidates are the ToolPolicies in Audit that the run evaluates. LeftOut names those beyond MaxCandidates. Only
	// WithCandidates sets these fields.
	Candidates []json.RawMessage
	LeftOut    []string
}

// For reads the policies that apply to a run.
func For(ctx context.Context, reader client.Reader, run *v1alpha1.AgentRun) (Policies, error) {
	policies, err := Guardrails(ctx, reader, run.Namespace)
	ref := run.Spec.PolicyRef
	if ref == nil || err != nil {
		return policies, err
	}
	object := ToolPolicy()
	err = reader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: ref.Name}, object)
	if apierrors.IsNotFound(err) {
		return Policies{
			Reason: v1alpha1.ReasonPolicyNotFound,
			Hold:   fmt.Sprintf("There is no ToolPolicy %q in this namespace; create it, and the run goes on.", ref.Name),
		}, nil
	}
	if err != nil {
		return Policies{}, fmt.Errorf("reading ToolPolicy %q: %w", ref.Name, err)
	}
	if InAudit(object) {
		return Policies{
			Reason: v1alpha1.ReasonPolicyInAudit,
			Hold: fmt.Sprintf("ToolPolicy %q is in Audit, so it cannot govern a run. Remove its enforcement and candidateFor, and the run goes on; "+
				"or create a run whose policyRef names the policy in force.", ref.Name),
		}, nil
	}
	raw, err := Encode(object)
	return Policies{Objects: append(policies.Objects, raw), Versions: append(policies.Versions, Version(object, raw))}, err
}

// Guardrails reads the ClusterToolPolicies that select a namespace, in order of name.
func Guardrails(ctx context.Context, reader client.Reader, namespace string) (Policies, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.ClusterToolPolicyKind + "List"))
	if err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return Policies{}, fmt.Errorf("listing ClusterToolPolicies: %w", err)
	}
	if len(list.Items) == 0 {
		return Policies{}, nil
	}
	selected := Namespace()
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, selected); err != nil {
		return Policies{}, fmt.Errorf("reading the namespace's labels: %w", err)
	}

	var policies Policies
	slices.SortFunc(list.Items, func(a, b unstructured.Unstructured) int { return strings.Compare(a.GetName(), b.GetName()) })
	for i := range list.Items {
		raw, err := Encode(&list.Items[i])
		if err != nil {
			return Policies{}, err
		}
		if policy.Selects(raw, selected.Labels) {
			policies.Objects = append(policies.Objects, raw)
			policies.Versions = append(policies.Versions, Version(&list.Items[i], raw))
		}
	}
	return policies, nil
}

// Encode returns a policy as JSON for policy.Load. It omits the status and all metadata but the name, so the result
// changes only when the rules do.
func Encode(object *unstructured.Unstructured) (json.RawMessage, error) {
	content := maps.Clone(object.Object)
	content["metadata"] = map[string]any{"name": object.GetName()}
	delete(content, "status")
	raw, err := json.Marshal(content)
	if err != nil {
		return nil, fmt.Errorf("encoding %s %q: %w", object.GetKind(), object.GetName(), err)
	}
	return raw, nil
}

// Version returns the version of a policy, given what Encode made of it.
func Version(object *unstructured.Unstructured, encoded []byte) journal.PolicyVersion {
	return journal.PolicyVersion{
		Policy: object.GetKind() + "/" + object.GetName(), Generation: object.GetGeneration(), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(encoded)),
	}
}
