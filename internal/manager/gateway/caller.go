package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

const (
	maxAgentID = 64
	// cacheLag is how long a request waits for the cache to show what the caller already knows.
	cacheLag = 2 * time.Second
	// exitGrace is how long after a run's end its agent may send spans.
	exitGrace = time.Minute
)

// caller is the agent process that sent a request. Requests name no run: the pod in the token determines the run.
type caller struct {
	pod     podIdentity
	agentID string
	run     *v1alpha1.AgentRun
}

// identify authenticates a request and finds its run. On every route but start, the caller must be the process that
// started the run.
func (g *gateway) identify(r *http.Request) (caller, error) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	pod, err := g.tokens.review(r.Context(), token)
	if err != nil {
		return caller{}, err
	}
	who := caller{pod: pod, agentID: r.Header.Get(gatewayrpc.AgentHeader)}
	if who.agentID == "" || len(who.agentID) > maxAgentID {
		return caller{}, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "the header %s must hold 1 to %d bytes", gatewayrpc.AgentHeader, maxAgentID)
	}

	known, err := g.changes.await(r.Context(), cacheLag, []topic{podTopic(pod.uid)}, func(ctx context.Context) (bool, error) {
		var err error
		who.run, err = objectcache.RunOfPod(ctx, g.Client, pod.namespace, pod.uid)
		return who.run != nil && (who.run.Status.AgentID != "" || r.URL.Path == gatewayrpc.RouteStart || who.checkOwns(who.run) != nil), err
	})
	if err != nil {
		return caller{}, err
	}
	if !known {
		return caller{}, g.rejectUnknownPod(r.Context(), pod)
	}
	if r.URL.Path == gatewayrpc.RouteFinish && who.hasFinished(who.run) {
		return who, nil // a retry, whose first response was lost
	}
	if (r.URL.Path == gatewayrpc.RouteSpans || r.URL.Path == gatewayrpc.RouteSpansLost) && who.isExiting() {
		return who, nil
	}
	return who, who.checkOwns(who.run)
}

// rejectUnknownPod returns the error for a pod that no cached run names. If the pod's run has ended or has another pod,
// the error is final, so that the agent stops retrying.
func (g *gateway) rejectUnknownPod(ctx context.Context, who podIdentity) error {
	notYet := gatewayrpc.Errorf(http.StatusForbidden, "no run has started in this pod")
	pod, run := &corev1.Pod{}, &v1alpha1.AgentRun{}
	err := g.APIReader.Get(ctx, client.ObjectKey{Namespace: who.namespace, Name: who.name}, pod)
	if err == nil && pod.UID == who.uid {
		if pod.Labels[v1alpha1.RunLabel] == "" {
			return notYet
		}
		err = g.APIReader.Get(ctx, client.ObjectKey{Namespace: who.namespace, Name: pod.Labels[v1alpha1.RunLabel]}, run)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("finding the run of a pod: %w", err)
	}
	awaited := run.Status.PodUID == who.uid || pod.Name == owned.Name(run, run.Status.Attempts+1)
	if err == nil && awaited && metav1.IsControlledBy(pod, run) && !run.Status.Phase.Final() {
		return notYet
	}
	return gatewayrpc.Errorf(gatewayrpc.StatusDismissed, "this pod is no run's")
}

func (c caller) hasFinished(run *v1alpha1.AgentRun) bool {
	return run.Status.AgentID == c.agentID && (run.Status.Phase.Final() || agentLeft(run))
}

// isExiting reports whether the caller's part of the run has just ended. The controller clears the agent's ID when it
// replaces a pod, and the run names that pod only until the pod is gone.
func (c caller) isExiting() bool {
	status := c.run.Status
	if status.CompletionTime != nil && time.Since(status.CompletionTime.Time) > exitGrace {
		return false
	}
	return c.hasFinished(c.run) || status.NextAttemptTime != nil && (status.AgentID == "" || status.AgentID == c.agentID)
}

func agentLeft(run *v1alpha1.AgentRun) bool {
	return meta.IsStatusConditionTrue(run.Status.Conditions, v1alpha1.ConditionAgentLeft)
}

// checkOwns returns an error unless the run, in this state, belongs to the caller.
func (c caller) checkOwns(run *v1alpha1.AgentRun) error {
	switch status := run.Status; {
	case run.UID != c.run.UID:
		return gatewayrpc.Errorf(gatewayrpc.StatusDismissed, "the run was deleted")
	case status.PodUID != c.pod.uid:
		return gatewayrpc.Errorf(gatewayrpc.StatusDismissed, "the run has another pod")
	case status.AgentID != "" && status.AgentID != c.agentID:
		return gatewayrpc.Errorf(gatewayrpc.StatusDismissed, "the run was started by another process")
	case status.Phase.Final():
		return gatewayrpc.Errorf(gatewayrpc.StatusDismissed, "the run has ended as %s", status.Phase)
	case status.NextAttemptTime != nil, agentLeft(run):
		return gatewayrpc.Errorf(gatewayrpc.StatusDismissed, "the run has parted from this pod")
	}
	return nil
}
