// Package policystore reads policies from the cluster. It reads them as unstructured objects, since
// the API's Go types would drop a misspelt key and so widen the rule that holds it.
package policystore

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ToolPolicy returns an empty object of that kind, to read into or to watch.
func ToolPolicy() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.ToolPolicyKind))
	return object
}

// Policies are the policies that apply to a run.
type Policies struct {
	// Objects are ready for policy.LoadGate.
	Objects []json.RawMessage
	// Missing, if set, says which policy does not exist. The run must then wait.
	Missing string
}

// For reads the policies that apply to a run.
func For(ctx context.Context, reader client.Reader, run *v1alpha1.AgentRun) (Policies, error) {
	ref := run.Spec.PolicyRef
	if ref == nil {
		return Policies{}, nil
	}
	object := ToolPolicy()
	err := reader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: ref.Name}, object)
	if apierrors.IsNotFound(err) {
		return Policies{Missing: fmt.Sprintf("There is no ToolPolicy %q in this namespace; create it, and the run goes on.", ref.Name)}, nil
	}
	if err != nil {
		return Policies{}, fmt.Errorf("reading ToolPolicy %q: %w", ref.Name, err)
	}
	raw, err := Encode(object)
	return Policies{Objects: []json.RawMessage{raw}}, err
}

// Encode returns a policy as policy.Load takes it. The result changes only when the policy does.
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
