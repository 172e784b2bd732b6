package webhook

import (
	"context"
	"encoding/json"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// dropManagedFields is the patch for a new object that the manager has made, and that nobody applies. The API server does
// not track the fields of an object that has no managedFields, which makes it smaller and each later write cheaper.
var dropManagedFields = jsonpatch.NewOperation("remove", "/metadata/managedFields", nil)

// untrack drops the managedFields of a new Approval.
func untrack(_ context.Context, req admission.Request) admission.Response {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(req.Object.Raw, &object) // The API server sends only valid metadata.
	if len(object.ManagedFields) == 0 {
		return admission.Allowed("")
	}
	return admission.Patched("", dropManagedFields)
}
