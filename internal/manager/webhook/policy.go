package webhook

import (
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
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
	p, errs := policy.Admit(req.Object.Raw, req.OldObject.Raw)
	if len(errs) > 0 {
		return findings{errs: errs}, nil
	}
	return findings{errs: checkWidening(req), warnings: p.Warnings}, nil
}

// checkWidening refuses an update that drops a restricting key or requires fewer approvers, unless the same update
// changes the widen annotation. An annotation that stays in a manifest therefore allows only one update.
func checkWidening(req admission.Request) (errs field.ErrorList) {
	if why := annotationOf(req.Object.Raw, v1alpha1.WidenAnnotation); why != "" && why != annotationOf(req.OldObject.Raw, v1alpha1.WidenAnnotation) {
		return nil
	}
	const fix = "keep it, or widen on purpose: in the same update, set the annotation " + v1alpha1.WidenAnnotation + " to a new text that says why"
	for _, path := range policy.DroppedKeys(req.OldObject.Raw, req.Object.Raw) {
		errs = append(errs, field.Forbidden(path, "this update drops the key, which lifts the limit that it set; "+fix))
	}
	if policy.LowersRequired(req.OldObject.Raw, req.Object.Raw) {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "approvals", "required"), "this update lowers the number of people who must approve; "+fix))
	}
	return errs
}

func annotationOf(raw []byte, name string) string {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(raw, &object) // on creation there is no old object
	return object.Annotations[name]
}

// splitPolicy returns a policy without its metadata and status, and the manifest that kubectl last applied.
func splitPolicy(raw []byte) (content map[string]any, lastApplied string) {
	if json.Unmarshal(raw, &content) != nil {
		return nil, ""
	}
	lastApplied, _, _ = unstructured.NestedString(content, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	delete(content, "metadata")
	delete(content, "status")
	return content, lastApplied
}
