package web

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Conflict returns an error about an action that the object's state does not allow.
func Conflict(format string, args ...any) error {
	return statusError(metav1.StatusReasonConflict, fmt.Sprintf(format, args...))
}

// Forbidden returns an error about an action that is not this person's to take.
func Forbidden(format string, args ...any) error {
	return statusError(metav1.StatusReasonForbidden, fmt.Sprintf(format, args...))
}

// NotFound returns an error about a missing part of an object.
func NotFound(format string, args ...any) error {
	return statusError(metav1.StatusReasonNotFound, fmt.Sprintf(format, args...))
}

// statusError gets the same HTTP status from StatusOf as the API server's error would.
func statusError(reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Reason: reason, Message: message}}
}

// CheckShown refuses a form unless its field "uid" names one of some objects, which may have replaced those that it showed.
func (r *Request) CheckShown(objects ...metav1.Object) error {
	if slices.ContainsFunc(objects, func(o metav1.Object) bool { return string(o.GetUID()) == r.Field("uid") }) {
		return nil
	}
	return Conflict("nothing was changed: %s was replaced by another of the same name after you opened it. This is the new one", r.Name())
}
