package objectcache

import (
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// KueueTerminationTarget is the condition that Kueue, in place of DisruptionTarget, gives a pod before it deletes it.
const KueueTerminationTarget corev1.PodConditionType = "TerminationTarget"

// TrimRun is the cache's transform for runs. It drops the task and the answer of a finished run, so that memory grows
// with the number of runs and not with their size. Patch a trimmed object; an update would erase the dropped fields.
func TrimRun(object any) (any, error) {
	run, ok := object.(*v1alpha1.AgentRun)
	if !ok {
		return object, nil
	}
	run.ManagedFields = nil
	delete(run.Annotations, corev1.LastAppliedConfigAnnotation)
	if spec := run.Spec; run.Status.Phase.Final() {
		run.Spec = v1alpha1.AgentRunSpec{
			Cancel: spec.Cancel, Suspend: spec.Suspend, Persistence: spec.Persistence, TTLSecondsAfterFinished: spec.TTLSecondsAfterFinished,
		}
		run.Status.Output, run.Status.Result = "", nil
		if changes := run.Status.Changes; changes != nil {
			changes.Deleted, changes.NotKept = nil, nil
		}
	}
	for i := range run.Status.Conditions {
		c := &run.Status.Conditions[i]
		c.Type, c.Status, c.Reason, c.Message = intern(c.Type), intern(c.Status), intern(c.Reason), intern(c.Message)
	}
	return run, nil
}

// TrimPod is the cache's transform for pods. It keeps the owner, the fields that explain a stuck or failed pod, and the
// environment that admission webhooks injected into the toolbox.
func TrimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	kept := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			OwnerReferences: pod.OwnerReferences, CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp,
			Annotations: pick(pod.Annotations, podspec.CABundleAnnotation, podspec.StoreOnlyAnnotation, podspec.SandboxAnnotation),
		},
		Spec: corev1.PodSpec{NodeName: pod.Spec.NodeName, SchedulingGates: pod.Spec.SchedulingGates, ImagePullSecrets: pod.Spec.ImagePullSecrets},
		Status: corev1.PodStatus{
			Phase: pod.Status.Phase, Reason: pod.Status.Reason, Message: pod.Status.Message,
			InitContainerStatuses: trimStatuses(pod.Status.InitContainerStatuses), ContainerStatuses: trimStatuses(pod.Status.ContainerStatuses),
		},
	}
	for _, c := range pod.Spec.Containers {
		if c.Name == podspec.ToolboxContainer {
			kept.Spec.Containers = []corev1.Container{{Name: c.Name, Env: c.Env, EnvFrom: c.EnvFrom}}
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled || c.Type == corev1.DisruptionTarget || c.Type == KueueTerminationTarget {
			kept.Status.Conditions = append(kept.Status.Conditions, c)
		}
	}
	return kept, nil
}

func trimStatuses(containers []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
	for _, c := range containers {
		kept = append(kept, corev1.ContainerStatus{Name: c.Name, Image: intern(c.Image), State: c.State})
	}
	return kept
}

func pick(all map[string]string, keys ...string) (kept map[string]string) {
	for _, key := range keys {
		if value, has := all[key]; has {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = intern(value)
		}
	}
	return kept
}

// intern makes equal strings that are decoded at about the same time share their memory.
func intern[T ~string](s T) T { return unique.Make(s).Value() }
