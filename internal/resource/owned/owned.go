// Package owned gives names, labels and owner references to the objects that a run, a batch or a schedule owns. The manager
// creates these objects, and clients find them by the same names.
package owned

import (
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Name returns the name of one of a run's objects. The name includes the start of the run's UID, so that a run which is
// deleted and created again does not collide with the objects of the earlier run.
func Name(run *v1alpha1.AgentRun, suffix any) string {
	// Dots are replaced, because a pod's name becomes its host name, and a truncated host name must not end in a dot.
	return fmt.Sprintf("%s-%.5s-%v", strings.ReplaceAll(run.Name, ".", "-"), run.UID, suffix)
}

// Meta returns the metadata of one of a run's objects, which is deleted together with the run.
func Meta(run *v1alpha1.AgentRun, suffix any) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            Name(run, suffix),
		Namespace:       run.Namespace,
		Labels:          map[string]string{v1alpha1.RunLabel: run.Name, "app.kubernetes.io/managed-by": "gatehouse"},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(run, v1alpha1.GroupVersion.WithKind(v1alpha1.AgentRunKind))},
	}
}

// FromTemplate returns the metadata of an object that a batch or a schedule creates. The object is deleted together with its
// owner, and inherits the owner's creator annotation.
func FromTemplate(owner metav1.Object, kind, name string, template v1alpha1.TemplateMetadata, labels map[string]string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Name: name, Namespace: owner.GetNamespace(), Labels: maps.Clone(template.Labels), Annotations: maps.Clone(template.Annotations),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, v1alpha1.GroupVersion.WithKind(kind))},
	}
	for key, value := range labels {
		metav1.SetMetaDataLabel(&meta, key, value)
	}
	metav1.SetMetaDataAnnotation(&meta, v1alpha1.CreatorAnnotation, owner.GetAnnotations()[v1alpha1.CreatorAnnotation])
	return meta
}

// ByBatch returns the name of the run that a batch creates for one try of an item.
func ByBatch(batch *v1alpha1.AgentBatch, run v1alpha1.BatchRun) string {
	return fmt.Sprintf("%s%d-%d", BatchPrefix(batch), run.Item, run.Try)
}

// BatchPrefix returns what the names of a batch's runs start with.
func BatchPrefix(batch *v1alpha1.AgentBatch) string {
	return fmt.Sprintf("%.45s-%.5s-", strings.ReplaceAll(batch.Name, ".", "-"), batch.UID)
}
