package record

import (
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// These annotations exist only in the cache. No stored object can have them, as a key may not hold a space.
const (
	sizeAnnotation      = "stored size"
	oversizedAnnotation = "needs trim"
)

// These limits leave enough for the notification of a decision.
const (
	maxCachedText  = 300
	maxCachedRules = 5
)

// ForCache is the cache's transform for Approvals. Of one that is no longer pending, it drops or cuts every part that can
// be large, so that memory grows with the number of records and not with their size. An edit becomes an empty object.
// Read such an Approval from the API server to get all of it, and never update from the cache.
func ForCache(object any) (any, error) {
	a, ok := object.(*v1alpha1.Approval)
	if !ok || metav1.HasAnnotation(a.ObjectMeta, sizeAnnotation) {
		return object, nil
	}
	if a.Phase() == v1alpha1.ApprovalPending {
		a.ManagedFields = nil
		return a, nil
	}
	size, needsTrim := sizeOf(a), oversized(a)
	a.ManagedFields = nil
	maps.DeleteFunc(a.Annotations, isForeign)
	metav1.SetMetaDataAnnotation(&a.ObjectMeta, sizeAnnotation, strconv.Itoa(size))
	if needsTrim {
		a.Annotations[oversizedAnnotation] = ""
	}

	request := &a.Spec.Request
	request.Arguments, request.ExactArguments, request.Preview, request.Rehearsal = runtime.RawExtension{}, nil, "", nil
	request.Approvers, request.RunScope = nil, ""
	if request.Question != nil {
		request.Question = &v1alpha1.Question{}
	}
	request.Rules = slices.Clone(request.Rules[:min(len(request.Rules), maxCachedRules)])
	texts := []*string{&request.Reason, &request.ResolvedPath, &request.Context.Task, &request.Context.Item, &request.Context.ModelSaid, &a.Spec.Comment}
	for i := range request.Rules {
		texts = append(texts, &request.Rules[i].Message)
	}
	for _, field := range texts {
		*field = text.Cut(*field, maxCachedText)
	}
	if a.Spec.EditedArguments != nil {
		a.Spec.EditedArguments = &runtime.RawExtension{Raw: []byte("{}")}
	}
	return a, nil
}

// Size returns how many bytes a cached Approval takes in etcd. It is 0 while the Approval is pending.
func Size(cached *v1alpha1.Approval) int64 {
	size, _ := strconv.ParseInt(cached.Annotations[sizeAnnotation], 10, 64)
	return size
}

// NeedsTrim reports whether Trim would shorten a cached Approval that is no longer pending.
func NeedsTrim(cached *v1alpha1.Approval) bool {
	return metav1.HasAnnotation(cached.ObjectMeta, oversizedAnnotation)
}
