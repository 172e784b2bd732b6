package agentrun

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	// A burst is under way while the last burstPods new runs all got their pods within burstWindow.
	burstPods   = 50
	burstWindow = 2 * time.Second
	// maxStatusDelay is the longest that a status is held back.
	maxStatusDelay = 10 * time.Second
)

// burst holds back the first status of new runs while many are getting their pods. That status only says that the pod is
// starting, and costs the API server more than the pod does. Without it, the scheduler and an autoscaler see all the pods
// sooner. A status that is lost with the leader does no harm: the next leader gives the run its slot, and adopts the pod.
type burst struct {
	mu sync.Mutex
	// recent holds when the last burstPods pods were created, oldest first.
	recent []time.Time
	held   map[client.ObjectKey]heldStatus
}

// heldStatus is the first status of a run, made for one generation of its spec.
type heldStatus struct {
	uid        types.UID
	generation int64
	status     v1alpha1.AgentRunStatus
	since      time.Time
}

// hold notes that a new run has got its pod. In a burst it keeps the run's status, and returns true.
func (b *burst) hold(run *v1alpha1.AgentRun, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recent = append(b.recent[max(len(b.recent)+1-burstPods, 0):], now)
	if !b.underWay(now) {
		return false
	}
	if b.held == nil {
		b.held = map[client.ObjectKey]heldStatus{}
	}
	b.held[client.ObjectKeyFromObject(run)] = heldStatus{uid: run.UID, generation: run.Generation, status: run.Status, since: now}
	return true
}

func (b *burst) underWay(now time.Time) bool {
	return len(b.recent) == burstPods && now.Sub(b.recent[0]) < burstWindow
}

// statusOf returns the status that is held for a run. It forgets that once the run has a status or is deleted. An edit of the
// run does not drop it, as the status is the only record of the pod. A run that does not exist is empty.
func (b *burst) statusOf(key client.ObjectKey, run *v1alpha1.AgentRun) (heldStatus, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	held, found := b.held[key]
	if found && (held.uid != run.UID || run.Status.Phase != "" || run.DeletionTimestamp != nil) {
		delete(b.held, key)
		return heldStatus{}, false
	}
	return held, found
}

// canWait reports whether a status may stay held. A new spec, such as a cancellation, cannot wait. pod is nil if the cache
// does not show it.
func (b *burst) canWait(held heldStatus, run *v1alpha1.AgentRun, pod *corev1.Pod, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.underWay(now) && now.Sub(held.since) < maxStatusDelay && run.Generation == held.generation && (pod == nil || awaitsKubelet(pod))
}

// awaitsKubelet reports whether a pod has no problem to show, and no kubelet has begun to start it. The gateway serves
// an agent only once the status names its pod.
func awaitsKubelet(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending && len(pod.Status.ContainerStatuses) == 0 && pod.DeletionTimestamp == nil &&
		!slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Status == corev1.ConditionFalse })
}
