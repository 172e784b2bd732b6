package rundetail

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These errors get the same HTTP status from web.StatusOf as those of the API server.

func conflict(format string, args ...any) error {
	return statusError(metav1.StatusReasonConflict, fmt.Sprintf(format, args...))
}

func forbidden(format string, args ...any) error {
	return statusError(metav1.StatusReasonForbidden, fmt.Sprintf(format, args...))
}

func notFound(format string, args ...any) error {
	return statusError(metav1.StatusReasonNotFound, fmt.Sprintf(format, args...))
}

func statusError(reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Reason: reason, Message: message}}
}
