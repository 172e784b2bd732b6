package gateway

import (
	"context"
	"net/http"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/index"
	"gatehouse.dev/gatehouse/internal/protocol"
)

const (
	maxAgentID = 64
	// cacheLag is how long a request waits for the cache to show what the caller already knows.
	cacheLag = 2 * time.Second
)

// caller is an agent process. No request names a run: the pod in its token decides which it is served.
type caller struct {
	pod     podIdentity
	agentID string
	run     *v1alpha1.AgentRun
}

// identify finds out who sent a request. On all routes but the first, it must be the process that
// started the run.
func (g *gateway) identify(r *http.Request) (caller, error) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	pod, err := g.tokens.review(r.Context(), token)
	if err != nil {
		return caller{}, err
	}
	who := caller{pod: pod, agentID: r.Header.Get(protocol.AgentHeader)}
	if who.agentID == "" || len(who.agentID) > maxAgentID {
		return caller{}, protocol.Errorf(protocol.StatusRefused, "the header %s must hold 1 to %d bytes", protocol.AgentHeader, maxAgentID)
	}

	known, err := g.changes.await(r.Context(), cacheLag, []topic{podTopic(pod.uid)}, func(ctx context.Context) (bool, error) {
		var err error
		who.run, err = index.RunOfPod(ctx, g.Client, pod.namespace, pod.uid)
		return who.run != nil && (who.run.Status.AgentID != "" || r.URL.Path == protocol.RouteStart), err
	})
	if err != nil {
		return caller{}, err
	}
	if !known {
		return caller{}, protocol.Errorf(http.StatusForbidden, "no run has started in this pod")
	}
	if r.URL.Path == protocol.RouteFinish && who.hasFinished(who.run) {
		return who, nil // the answer to its first request was lost
	}
	return who, who.mayServe(who.run)
}

func (c caller) hasFinished(run *v1alpha1.AgentRun) bool {
	return run.Status.AgentID == c.agentID && run.Status.Phase.Final()
}

// mayServe reports why a run, in this state, is not the caller's to work on.
func (c caller) mayServe(run *v1alpha1.AgentRun) error {
	switch status := run.Status; {
	case run.UID != c.run.UID:
		return protocol.Errorf(protocol.StatusDismissed, "the run was deleted")
	case status.PodUID != c.pod.uid:
		return protocol.Errorf(protocol.StatusDismissed, "the run has another pod")
	case status.AgentID != "" && status.AgentID != c.agentID:
		return protocol.Errorf(protocol.StatusDismissed, "the run was started by another process")
	case status.Phase.Final():
		return protocol.Errorf(protocol.StatusDismissed, "the run has ended as %s", status.Phase)
	}
	return nil
}
