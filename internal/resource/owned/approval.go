package owned

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ApprovalMeta is Meta for an Approval. It adds the labels that name the run's batch, item and schedule.
func ApprovalMeta(run *v1alpha1.AgentRun, number any) metav1.ObjectMeta {
	meta := Meta(run, number)
	maps.Copy(meta.Labels, Origin(run))
	return meta
}

// CopyLabels copies those of the labels that from has.
func CopyLabels(to *metav1.ObjectMeta, from metav1.Object, keys ...string) {
	for _, key := range keys {
		if value, has := from.GetLabels()[key]; has {
			metav1.SetMetaDataLabel(to, key, value)
		}
	}
}
