package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const (
	approvals = 40
	// decisionDelay is the pause before each write, so that the write meets an idle cluster.
	decisionDelay = 200 * time.Millisecond
	approve       = `{"spec":{"decision":"approve"}}`
)

// approvalLatency times an approval from sending the patch to the tool's start, which is the journal's
// intent: the node shares our clock. The baseline is a patch of a ConfigMap, made between approvals.
func (c cluster) approvalLatency(ctx context.Context) ([]row, error) {
	plain, run := &corev1.ConfigMap{ObjectMeta: named("approvals")}, &v1alpha1.AgentRun{ObjectMeta: named("approvals"), Spec: scriptedSpec("approvals")}
	run.Spec.Limits.Turns = approvals
	runs, err := c.watch(ctx, &v1alpha1.AgentRunList{})
	if err != nil {
		return nil, err
	}
	defer runs.Stop()
	for _, object := range []client.Object{plain, run} {
		if err := c.Create(ctx, object); err != nil {
			return nil, err
		}
	}

	var baselines, values []time.Duration
	sent := map[string]time.Time{}
	for {
		run, err = nextMatch(runs, func(r *v1alpha1.AgentRun) bool {
			return r.Status.Phase.Final() || r.Status.PendingApproval != "" && sent[r.Status.PendingApproval].IsZero()
		})
		if err != nil {
			return nil, err
		}
		if run.Status.Phase.Final() {
			break
		}
		start, err := c.patchWhenIdle(ctx, plain, fmt.Sprintf(`{"data":{"n":"%d"}}`, len(sent)))
		if err != nil {
			return nil, err
		}
		baselines = append(baselines, time.Since(start))
		approval := &v1alpha1.Approval{ObjectMeta: named(run.Status.PendingApproval)}
		if sent[approval.Name], err = c.patchWhenIdle(ctx, approval, approve); err != nil {
			return nil, err
		}
	}

	entries, err := c.journalOf(ctx, run)
	for _, e := range entries {
		if e.Type == journal.Intent {
			values = append(values, e.Time.Sub(sent[e.Approval]))
		}
	}
	if err != nil || len(values) != approvals {
		return nil, fmt.Errorf("%d of %d calls ran: %w", len(values), approvals, err)
	}
	return []row{medianRow("an approval's patch to the tool starting / one API write", values, baselines, 6)}, c.deleteAndWait(ctx, run)
}

// patchWhenIdle pauses, patches the object, and returns the time at which it sent the patch.
func (c cluster) patchWhenIdle(ctx context.Context, object client.Object, patch string) (time.Time, error) {
	time.Sleep(decisionDelay)
	start := time.Now()
	return start, c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))
}
