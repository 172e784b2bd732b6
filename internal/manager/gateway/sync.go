package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/resource/pullrequest"
	"gatehouse.dev/gatehouse/internal/text"
)

// sync responds with the run's assignment when it differs from the caller's revision, or when the long poll times out.
func (g *gateway) sync(ctx context.Context, who caller, request gatewayrpc.Sync) (gatewayrpc.Assignment, error) {
	topics := []topic{podTopic(who.pod.uid), namespaceTopic(who.run.Namespace), guardrailsTopic, candidatesTopic(who.run.Namespace)}
	if ref := who.run.Spec.PolicyRef; ref != nil {
		topics = append(topics, policyTopic(who.run.Namespace, ref.Name))
	}
	var assignment gatewayrpc.Assignment
	changed, err := g.changes.await(ctx, gatewayrpc.LongPoll, topics, func(ctx context.Context) (bool, error) {
		var err error
		assignment, err = g.assignment(ctx, who, request)
		return assignment.Revision != request.Revision, err
	})
	if err != nil {
		return gatewayrpc.Assignment{}, err
	}
	if !changed {
		assignment = gatewayrpc.Assignment{Revision: assignment.Revision}
	} else {
		pod := &corev1.Pod{}
		if err := g.Client.Get(ctx, client.ObjectKey{Namespace: who.run.Namespace, Name: who.run.Status.PodName}, pod); err != nil {
			return gatewayrpc.Assignment{}, fmt.Errorf("reading the pod: %w", err)
		}
		assignment.Injected = injectedInto(pod)
	}
	// A response grants a lease, so a replica whose cache may be stale must not respond. Both checks are needed:
	// watches reopen later than the API server returns, and a watch on a dead connection still looks open.
	if !g.changes.isCurrent() {
		return gatewayrpc.Assignment{}, gatewayrpc.Errorf(http.StatusServiceUnavailable, "this replica's watches on the API server are not open")
	}
	return assignment, g.pingCache.check(ctx, g.Ping)
}

// assignment returns the run's assignment. If the revision is new to the agent, it also records Events for omitted
// candidate policies and for an agent that is too old for the policies.
func (g *gateway) assignment(ctx context.Context, who caller, request gatewayrpc.Sync) (gatewayrpc.Assignment, error) {
	run := &v1alpha1.AgentRun{}
	if err := g.Client.Get(ctx, client.ObjectKeyFromObject(who.run), run); client.IgnoreNotFound(err) != nil {
		return gatewayrpc.Assignment{}, fmt.Errorf("reading the run: %w", err)
	}
	if err := who.checkOwns(run); err != nil {
		return gatewayrpc.Assignment{}, err
	}
	policies, err := policystore.WithCandidates(ctx, g.Client, run)
	if err != nil {
		return gatewayrpc.Assignment{}, err
	}
	tooOld := whyTooOld(request, policies)
	policies.Hold = cmp.Or(policies.Hold, tooOld)
	run.Spec.Cancel = run.Stopping()
	// An agent keeps the models that it first got, so new prices hold from a run's next pod.
	run.Spec.Model = g.Prices.Apply(harness.ModelOf(&run.Spec))
	for i, fallback := range run.Spec.FallbackModels {
		run.Spec.FallbackModels[i] = g.Prices.Apply(fallback)
	}
	snapshot := cmp.Or(run.Status.Outputs, &v1alpha1.StoredOutputs{}).Snapshot
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %s %v %s %s", run.Generation, policies.Hold, policies.Objects, policies.Versions, policies.Candidates, policies.LeftOut))
	revision := fmt.Sprintf("%x", sum[:12])
	if revision != request.Revision && tooOld != "" {
		g.Status.Events.Eventf(run, nil, corev1.EventTypeWarning, v1alpha1.ReasonAgentTooOld, "Run", "%s", tooOld)
	}
	if revision != request.Revision && len(policies.LeftOut) > 0 {
		g.Status.Events.Eventf(run, nil, corev1.EventTypeWarning, v1alpha1.ReasonCandidatesLeftOut, "Run",
			"A run tries at most %d ToolPolicies in Audit; delete some, or narrow them with candidateFor. Left out: %s",
			policystore.MaxCandidates, text.Line(strings.Join(policies.LeftOut, ", "), 700))
	}
	return gatewayrpc.Assignment{
		Revision: revision,
		Run:      run.Name, Namespace: run.Namespace, UID: run.UID,
		Spec: &run.Spec, Policies: policies.Objects, Candidates: policies.Candidates, Hold: policies.Hold, DefaultStore: g.usesDefaultStore(run),
		JournalBytes: run.Status.JournalBytes, ModelErrors: run.Status.Usage.ModelErrors, Snapshot: snapshot, RelaySpans: g.SpanRelay != nil,
		Creator: run.Annotations[v1alpha1.CreatorAnnotation], CancelledBy: run.Annotations[v1alpha1.CancelledByAnnotation], PolicyVersions: policies.Versions,
		PullRequestBranch: pullrequest.Branch(run),
	}, nil
}

// whyTooOld returns why the caller cannot enforce the policies, or "". An agent of 0.1.0 that is still running after an
// upgrade reads a glob as a literal name, and would allow what the glob forbids.
func whyTooOld(request gatewayrpc.Sync, policies policystore.Policies) string {
	if request.Globs {
		return ""
	}
	gate, err := policies.Gate()
	if err != nil || gate.RestrictsByGlob() == "" { // Any agent pauses on an invalid policy.
		return ""
	}
	return fmt.Sprintf("The run is paused, as its agent is too old to enforce the globs in %s. "+
		"Upgrade agent.image if you pin it, and create the run again.", gate.RestrictsByGlob())
}

// pingTTL is how long the result of a ping is reused.
const pingTTL = 2 * time.Second

// pingCache remembers the last ping of the API server, so that all agents share one.
type pingCache struct {
	mu   sync.Mutex
	when time.Time
	err  error
}

func (c *pingCache) check(ctx context.Context, ping func(context.Context) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.when) > pingTTL {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		c.err = ping(ctx)
		c.when = time.Now()
	}
	if c.err != nil {
		return fmt.Errorf("reaching the API server: %w", c.err)
	}
	return nil
}
