package webhook

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// creators records who created an object. Only the user manager may create an object on behalf of someone else.
type creators struct{ manager string }

// creatorFields holds the fields that determine the creator of a run, a batch, a schedule or a request.
type creatorFields struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		RunTemplate   any `json:"runTemplate"`
		BatchTemplate any `json:"batchTemplate"`
		TemplateRef   any `json:"templateRef"`
		Parameters    any `json:"parameters"`
	} `json:"spec"`
}

// stamp sets the annotations that say who created an object, for what and when, and preserves them on updates. A user who changes
// a schedule's template or parameters becomes its creator. A creator in the request is overwritten rather than refused, so that an
// exported manifest can be applied or replaced.
func (c creators) stamp(_ context.Context, req admission.Request) admission.Response {
	var object, old creatorFields
	err := json.Unmarshal(req.Object.Raw, &object)
	if err == nil && req.Operation == admissionv1.Update {
		err = json.Unmarshal(req.OldObject.Raw, &old)
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	creator := req.UserInfo.Username
	if req.Operation == admissionv1.Update && reflect.DeepEqual(object.Spec, old.Spec) {
		creator = old.Annotations[v1alpha1.CreatorAnnotation]
	} else if creator == c.manager {
		creator = object.Annotations[v1alpha1.CreatorAnnotation]
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.CreatorAnnotation, creator)
	if creator == "" {
		delete(object.Annotations, v1alpha1.CreatorAnnotation)
	}
	if origin, has := old.Annotations[v1alpha1.OriginAnnotation]; has {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.OriginAnnotation, origin)
	} else if req.Operation == admissionv1.Update || req.UserInfo.Username != c.manager {
		delete(object.Annotations, v1alpha1.OriginAnnotation)
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AdmittedAnnotation, admitted(object.ObjectMeta, old.ObjectMeta, time.Now()))
	patch := []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations", object.Annotations)}
	if len(old.ManagedFields) > 0 && maps.Equal(object.Annotations, old.Annotations) && reflect.DeepEqual(withoutVolatileFields(req.Object.Raw), withoutVolatileFields(req.OldObject.Raw)) {
		// This webhook has undone the request's only change, but the API server has already updated the times in
		// managedFields. Restore them, or every apply of the same manifest would be a write.
		patch = append(patch, jsonpatch.NewOperation("add", "/metadata/managedFields", old.ManagedFields))
	}
	if req.Operation == admissionv1.Create && req.UserInfo.Username == c.manager && len(object.ManagedFields) > 0 {
		patch = append(patch, dropManagedFields)
	}
	return admission.Patched("", patch...)
}

// withoutVolatileFields returns an object without its annotations and the times in its managedFields.
func withoutVolatileFields(raw []byte) map[string]any {
	var object unstructured.Unstructured
	_ = utiljson.Unmarshal(raw, &object.Object) // stamp has decoded it before
	entries := object.GetManagedFields()
	for i := range entries {
		entries[i].Time = nil
	}
	// The API server sorts them by time.
	slices.SortFunc(entries, func(a, b metav1.ManagedFieldsEntry) int { return strings.Compare(a.String(), b.String()) })
	object.SetManagedFields(entries)
	object.SetAnnotations(nil)
	return object.Object
}

// admitted returns the value of the annotation that v1alpha1.Restored reads. A new object that already has the
// annotation is a restored copy. Removing the annotation lets a copy run; other edits of it are ignored.
func admitted(object, old metav1.ObjectMeta, now time.Time) string {
	given, isNew := metav1.HasAnnotation(object, v1alpha1.AdmittedAnnotation), old.UID == ""
	switch {
	case isNew && given:
		return "again at " + now.UTC().Format(time.RFC3339)
	case isNew:
		return now.UTC().Format(time.RFC3339)
	case metav1.HasAnnotation(old, v1alpha1.AdmittedAnnotation) && (given || !v1alpha1.Restored(&old)):
		return old.Annotations[v1alpha1.AdmittedAnnotation]
	default:
		return old.CreationTimestamp.UTC().Format(time.RFC3339)
	}
}
