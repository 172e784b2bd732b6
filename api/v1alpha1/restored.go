package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AdmittedAnnotation holds the time at which an object was first created. An object that has it already
// when it is created is a copy, as from a backup, and starts nothing until the annotation is removed.
const AdmittedAnnotation = "gatehouse.dev/admitted"

// maxAdmissionLag covers the difference between the manager's clock and the API server's.
const maxAdmissionLag = 10 * time.Minute

// Restored reports whether an object is a copy of one that may have done its work already. Admission
// invalidates a copy's annotation. A copy made while admission was off was created long after the annotation's time.
func Restored(object metav1.Object) bool {
	stamp, stamped := object.GetAnnotations()[AdmittedAnnotation]
	admitted, err := time.Parse(time.RFC3339, stamp)
	return stamped && (err != nil || object.GetCreationTimestamp().Sub(admitted) > maxAdmissionLag)
}
