package webhook

import (
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/internal/policy"
)

func checkPolicy(_ context.Context, req admission.Request) (findings, error) {
	content, applied := splitPolicy(req.Object.Raw)
	oldContent, oldApplied := splitPolicy(req.OldObject.Raw)

	// kubectl apply drops a bare `inside:` before it sends the object, but keeps it in this annotation.
	if applied != "" && applied != oldApplied {
		if errs := policy.CheckShape([]byte(applied)); len(errs) > 0 {
			return findings{errs: errs}, nil
		}
	}
	// Labels and finalizers of a policy that has turned invalid must stay changeable.
	if oldContent != nil && reflect.DeepEqual(content, oldContent) {
		return findings{}, nil
	}
	p, errs := policy.Load(req.Object.Raw)
	if len(errs) > 0 {
		return findings{errs: errs}, nil
	}
	return findings{warnings: p.Warnings}, nil
}

// splitPolicy returns what a policy says, and the manifest that kubectl last applied to it.
func splitPolicy(raw []byte) (content map[string]any, lastApplied string) {
	if json.Unmarshal(raw, &content) != nil {
		return nil, ""
	}
	lastApplied, _, _ = unstructured.NestedString(content, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	delete(content, "metadata")
	delete(content, "status")
	return content, lastApplied
}
