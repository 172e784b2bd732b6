package overview

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// waitFigures sums up how long runs waited for people in a period.
type waitFigures struct {
	total   time.Duration
	buckets []time.Duration
	// decisions has the time that each decision of the period took, the shortest first.
	decisions        []time.Duration
	expired, pending int
}

type interval struct{ from, to time.Time }

func sumWaits(p period, approvals []*v1alpha1.Approval) waitFigures {
	f := waitFigures{buckets: make([]time.Duration, p.buckets)}
	byRun := map[types.UID][]interval{}
	for _, a := range approvals {
		phase, end := endOfWait(a, p.now)
		wait := interval{a.CreationTimestamp.Time, end}
		// An Approval that was restored from a backup ended before it was created.
		if end.Before(p.start) || end.Before(wait.from) {
			continue
		}
		switch phase {
		case v1alpha1.ApprovalApproved, v1alpha1.ApprovalRejected:
			f.decisions = append(f.decisions, end.Sub(wait.from))
		case v1alpha1.ApprovalExpired:
			f.expired++
		case v1alpha1.ApprovalPending:
			f.pending++
		}
		run := a.Spec.Request.RunUID
		byRun[run] = append(byRun[run], wait)
	}
	for _, waits := range byRun {
		f.addRun(p, waits)
	}
	slices.Sort(f.decisions)
	return f
}

// endOfWait returns an Approval's phase, and when it stopped waiting. One that still waits counts until now.
func endOfWait(a *v1alpha1.Approval, now time.Time) (v1alpha1.ApprovalPhase, time.Time) {
	switch phase, expiry := a.Phase(), a.Spec.Request.ExpiresAt.Time; {
	case phase == v1alpha1.ApprovalPending && now.Before(expiry):
		return phase, later(now, a.CreationTimestamp.Time)
	case phase == v1alpha1.ApprovalPending, phase == v1alpha1.ApprovalExpired:
		return v1alpha1.ApprovalExpired, expiry
	case phase == v1alpha1.ApprovalCancelled:
		return phase, earlier(a.DecisionTime(), expiry) // The manager sets the condition Decided for these too.
	default:
		return phase, a.DecisionTime()
	}
}

// addRun spreads one run's waits over the buckets. A moment in which several of its Approvals were open counts once.
func (f *waitFigures) addRun(p period, waits []interval) {
	slices.SortFunc(waits, func(a, b interval) int { return a.from.Compare(b.from) })
	counted := p.start
	for _, wait := range waits {
		counted = later(counted, wait.from)
		for end := earlier(wait.to, p.now); counted.Before(end); {
			bucket, _ := p.bucket(counted)
			next := earlier(end, p.startOf(bucket+1))
			f.buckets[bucket] += next.Sub(counted)
			f.total += next.Sub(counted)
			counted = next
		}
	}
}

// decidedWithin returns the time within which a share of the decisions were made. There must be one at least.
func (f waitFigures) decidedWithin(percent int) time.Duration {
	return f.decisions[(len(f.decisions)*percent+99)/100-1]
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
