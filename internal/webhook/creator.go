package webhook

import (
	"context"
	"encoding/json"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// stampCreator notes who creates a run, and keeps that through updates. What the request says of it is
// overwritten rather than refused, so that a run's exported manifest can be applied or replaced.
func stampCreator(_ context.Context, req admission.Request) admission.Response {
	var object, old metav1.PartialObjectMetadata
	creator, err := req.UserInfo.Username, json.Unmarshal(req.Object.Raw, &object)
	if err == nil && req.Operation == admissionv1.Update {
		err = json.Unmarshal(req.OldObject.Raw, &old)
		creator = old.Annotations[v1alpha1.CreatorAnnotation]
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.CreatorAnnotation, creator); creator == "" {
		delete(object.Annotations, v1alpha1.CreatorAnnotation)
	}
	return admission.Patched("", jsonpatch.NewOperation("add", "/metadata/annotations", object.Annotations))
}
