// Package owned names and labels the objects that belong to a run, a batch or a schedule.
package owned

import (
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Name returns the name of one of a run's objects. It holds the start of the run's UID, so that a run
// which is deleted and created again does not meet the leftovers of the one before.
func Name(run *v1alpha1.AgentRun, suffix any) string {
	// A dot would make the pod's host name a domain, and could end up last when that is cut to length.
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

// FromTemplate returns the metadata of what a batch or a schedule creates. It is deleted together with
// its owner, and has the same creator.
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

// ByBatch returns the name of the run of one try of a batch's item.
func ByBatch(batch *v1alpha1.AgentBatch, run v1alpha1.BatchRun) string {
	return fmt.Sprintf("%.45s-%.5s-%d-%d", strings.ReplaceAll(batch.Name, ".", "-"), batch.UID, run.Item, run.Try)
}
