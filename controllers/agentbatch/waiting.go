package agentbatch

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// shareParallelism sets status.runs[].waiting, and returns how many new runs may start. A run that waits for a person
// stops counting towards parallelism. After the decision it stays held until it fits again, ahead of new items.
// slots is how many runs of the namespace may have a pod, or 0 for any number.
func (t tracker) shareParallelism(runs map[types.UID]*v1alpha1.AgentRun, slots int) (room int) {
	room = t.parallelism()
	maxWaiting, maxPods := t.spec.WaitingLimits()
	if t.spec.MaxWaiting == nil && slots > 0 {
		maxPods = min(maxPods, slots/2) // Leave slots for other work.
	}
	var asking, blocked, readyWithPod, readyWithoutPod []*v1alpha1.BatchRun
	var waiting, pods int
	for i := range t.Runs {
		entry := &t.Runs[i]
		run := cmp.Or(runs[entry.UID], &v1alpha1.AgentRun{})
		asks, hasPod := run.Status.PendingApproval != "", !runstatus.BetweenPods(run)
		if !entry.Waiting {
			room--
			if asks {
				asking = append(asking, entry)
			} else if entry.UID == "" || cannotStart(run) {
				blocked = append(blocked, entry)
			}
			continue
		}
		waiting++
		if hasPod {
			pods++
		}
		switch {
		case asks:
		case run.Status.AgentID != "":
			readyWithPod = append(readyWithPod, entry)
		default:
			readyWithoutPod = append(readyWithoutPod, entry)
		}
	}

	for _, entry := range readyWithPod {
		if room > 0 {
			entry.Waiting = false
			room, waiting, pods = room-1, waiting-1, pods-1
		} else if room == 0 && len(blocked) > 0 {
			// The blocked run may need the very slot, quota or node that this pod takes, so they would wait for each other.
			entry.Waiting, blocked[0].Waiting = false, true
			blocked, pods = blocked[1:], pods-1
		}
	}
	for _, entry := range readyWithoutPod {
		if room > 0 {
			entry.Waiting = false
			room, waiting = room-1, waiting-1
		}
	}
	// These make room only in the next reconcile. By then the gateway holds them, even if they are decided right now.
	for _, entry := range asking {
		hasPod := !runstatus.BetweenPods(runs[entry.UID])
		if waiting >= maxWaiting || hasPod && pods >= maxPods {
			continue
		}
		entry.Waiting = true
		waiting++
		if hasPod {
			pods++
		}
	}
	return room
}

// parallelism returns how many runs may be at work. The run whose failure stopped the batch leaves its place to no other.
func (t tracker) parallelism() int {
	places := int(cmp.Or(t.spec.Parallelism, v1alpha1.DefaultParallelism))
	if stop := t.stopReason(); stop != nil && !stop.cancelRuns {
		return places - 1
	}
	return places
}

// surplus returns the waiting runs that only maxWaiting let start. A batch that has stopped cancels them.
func (t tracker) surplus(runs map[types.UID]*v1alpha1.AgentRun) sets.Set[types.UID] {
	room := t.parallelism()
	var waiting []types.UID
	for _, entry := range t.Runs {
		switch run := runs[entry.UID]; {
		case run == nil || run.Stopping():
		case entry.Waiting:
			waiting = append(waiting, entry.UID)
		default:
			room--
		}
	}
	return sets.New(waiting[min(max(room, 0), len(waiting)):]...)
}

// cannotStart reports whether a run has no agent, and waits for something other than the start of its pod.
func cannotStart(run *v1alpha1.AgentRun) bool {
	state := runstatus.Of(run)
	return run.Status.AgentID == "" && state.Phase == v1alpha1.RunPending && state.Reason != v1alpha1.ReasonPodStarting
}

// heldBack says so if items cannot start until a person decides, and otherwise returns "".
func (t tracker) heldBack() string {
	unstarted, counted := t.Total-t.Succeeded-t.Failed-t.Active, int32(0)
	for _, entry := range t.Runs {
		if !entry.Waiting {
			counted++
		}
	}
	if unstarted == 0 || t.AwaitingApproval < t.Active || counted < cmp.Or(t.spec.Parallelism, v1alpha1.DefaultParallelism) {
		return ""
	}
	return fmt.Sprintf("Every active run waits for a person. To start the other items (%d), decide their Approvals or raise spec.maxWaiting.", unstarted)
}
