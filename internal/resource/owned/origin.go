package owned

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// SetOrigin notes the batch, item and schedule for which the manager creates an object. It replaces what a template gave.
func SetOrigin(meta *metav1.ObjectMeta, origin labels.Set) {
	metav1.SetMetaDataAnnotation(meta, v1alpha1.OriginAnnotation, origin.String())
}

// Origin returns what SetOrigin noted. It is empty for an object that a user created, whatever its labels claim.
func Origin(object metav1.Object) labels.Set {
	origin, err := labels.ConvertSelectorToLabelsMap(object.GetAnnotations()[v1alpha1.OriginAnnotation])
	if err != nil {
		return labels.Set{}
	}
	return origin
}
