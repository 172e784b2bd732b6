//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

// raceSpread is about as long as a write takes, so that each of the racing answers sometimes wins.
const raceSpread = 60 * time.Millisecond

// answer plays the person who is asked about a call.
func (h *harness) answer(ctx context.Context, run *check.Run, call schedule.Call, approval *v1alpha1.Approval) {
	sleep(ctx, call.After)
	answers, start := []schedule.Answer{call.Answer}, time.Now()
	hit := h.injectIfDue(ctx, run, call, schedule.Asked, "")
	if hit && call.Fault.Kind == schedule.Race {
		answers = append(answers, call.Fault.Rivals...)
	}
	if slices.Contains(answers, schedule.Expire) {
		start = approval.Spec.Request.ExpiresAt.Add(-raceSpread / 2)
	}
	var rivals sync.WaitGroup
	for _, answer := range answers {
		rivals.Go(func() {
			sleep(ctx, time.Until(start)+rand.N(raceSpread))
			d := check.Decision{Call: call.ID, Answer: answer, Sent: time.Now()}
			var accepted bool
			switch answer {
			case schedule.Expire:
			case schedule.Cancel:
				object := agentRun(h.namespace, run.Run)
				accepted = retry(ctx, func() error { return h.Patch(ctx, object, specPatch(map[string]any{"cancel": true})) }) == nil
			default:
				d.Comment = fmt.Sprintf("I %s %s.", answer, approval.Name)
				accepted = h.decide(ctx, run, call, approval.DeepCopy(), d)
			}
			d.Accepted = time.Now()
			if accepted {
				h.mu.Lock()
				defer h.mu.Unlock()
				run.Decisions = append(run.Decisions, d)
			}
		})
	}
	rivals.Wait()
}

// decide writes a decision to the Approval, and reports whether the API server accepted it.
func (h *harness) decide(ctx context.Context, run *check.Run, call schedule.Call, approval *v1alpha1.Approval, d check.Decision) (accepted bool) {
	spec := map[string]any{"decision": v1alpha1.DecisionApprove, "comment": d.Comment}
	switch d.Answer {
	case schedule.Reject:
		spec["decision"] = v1alpha1.DecisionReject
	case schedule.Edit:
		spec["editedArguments"] = arguments(h.namespace, run.Name, call, true)
	}
	_ = retry(ctx, func() error {
		err := h.Patch(ctx, approval, specPatch(spec))
		if err == nil {
			accepted = true
			return nil
		}
		// The write may have been made, and only its answer lost.
		getErr := h.Get(ctx, client.ObjectKeyFromObject(approval), approval)
		if getErr != nil || approval.Phase() == v1alpha1.ApprovalPending {
			return err
		}
		accepted = approval.Spec.Comment == d.Comment
		return nil
	})
	return accepted
}

func specPatch(spec map[string]any) client.Patch {
	patch, _ := json.Marshal(map[string]any{"spec": spec}) // plain values always encode
	return client.RawPatch(types.MergePatchType, patch)
}
