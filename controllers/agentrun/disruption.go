package agentrun

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
)

// preemptedByKueue is the reason of Kueue's condition on a pod whose quota it gives to another workload.
const preemptedByKueue = "WorkloadEvictedDueToPreempted"

// disruption is why Kubernetes or Kueue stopped a pod.
type disruption struct {
	pod             types.UID
	reason, message string
}

// disruptionOf returns why a pod is being stopped, or nil. A condition alone is not enough, as the eviction that it
// announces may not follow.
func disruptionOf(pod *corev1.Pod) *disruption {
	if !podEnded(pod) && pod.DeletionTimestamp == nil {
		return nil
	}
	for _, kind := range []corev1.PodConditionType{objectcache.KueueTerminationTarget, corev1.DisruptionTarget} {
		if c := podCondition(pod, kind); c.Status == corev1.ConditionTrue {
			return &disruption{pod: pod.UID, reason: c.Reason, message: c.Message}
		}
	}
	return nil
}

// preempted reports whether the pod had to make room for another. d may be nil.
func (d *disruption) preempted() bool {
	return d != nil && (d.reason == preemptedByKueue || d.reason == corev1.PodReasonPreemptionByScheduler)
}

func (d *disruption) problem() *problem {
	if d.preempted() {
		return &problem{v1alpha1.ReasonPodLost, fmt.Sprintf("The pod was preempted (%s): %s", d.reason, d.message)}
	}
	return &problem{v1alpha1.ReasonPodLost, fmt.Sprintf("The pod was evicted (%s): %s", d.reason, d.message)}
}

// disruptionLog remembers the last disruption of each run's pods. A pod that has no node is gone moments after it is
// deleted, so a reconcile often comes too late to read its conditions.
type disruptionLog struct{ byRun sync.Map }

// record handles a pod's watch event, and returns the pod's run if the pod is disrupted.
func (l *disruptionLog) record(_ context.Context, pod client.Object) []ctrl.Request {
	owner, d := metav1.GetControllerOfNoCopy(pod), disruptionOf(pod.(*corev1.Pod))
	if d == nil || owner == nil || owner.Kind != v1alpha1.AgentRunKind {
		return nil
	}
	run := client.ObjectKey{Namespace: pod.GetNamespace(), Name: owner.Name}
	l.byRun.Store(run, d)
	return []ctrl.Request{{NamespacedName: run}}
}

// of returns the disruption of the pod that a run's status names, or nil.
func (l *disruptionLog) of(run *v1alpha1.AgentRun) *disruption {
	if d, ok := l.byRun.Load(client.ObjectKeyFromObject(run)); ok && d.(*disruption).pod == run.Status.PodUID {
		return d.(*disruption)
	}
	return nil
}

func (l *disruptionLog) forget(run client.ObjectKey) { l.byRun.Delete(run) }
