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

// cancellers records who cancelled a run, a batch or a request. Only the user manager may cancel on behalf of someone else.
type cancellers struct{ manager string }

type cancelFields struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Cancel bool `json:"cancel"`
	} `json:"spec"`
}

// stamp sets the canceller's annotation when spec.cancel becomes true, and preserves it after that. As with the creator,
// a name in the request is overwritten, so that an exported manifest can be applied or replaced.
func (c cancellers) stamp(_ context.Context, req admission.Request) admission.Response {
	var object, old cancelFields
	if json.Unmarshal(req.Object.Raw, &object) != nil {
		return admission.Allowed("") // the schema refuses a value of the wrong type, and names its field
	}
	updating := req.Operation == admissionv1.Update
	if updating {
		if err := json.Unmarshal(req.OldObject.Raw, &old); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
	}
	canceller := req.UserInfo.Username
	switch given, isGiven := object.Annotations[v1alpha1.CancelledByAnnotation]; {
	case old.Spec.Cancel || !object.Spec.Cancel:
		canceller = old.Annotations[v1alpha1.CancelledByAnnotation]
	case canceller == c.manager && updating && isGiven:
		canceller = given
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.CancelledByAnnotation, canceller)
	if canceller == "" {
		delete(object.Annotations, v1alpha1.CancelledByAnnotation)
	}
	return admission.Patched("", jsonpatch.NewOperation("add", "/metadata/annotations", object.Annotations))
}
