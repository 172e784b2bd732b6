package agentschedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxResultMessage bounds status.lastResult.message.
const maxResultMessage = 1024

// child is a run or a batch that a schedule has started.
type child struct {
	client.Object
	phase           v1alpha1.RunPhase
	ended           *metav1.Time
	reason, message string
}

// decision is the state that a schedule should show, and the actions that the reconciler should take.
type decision struct {
	state runstatus.State
	// start is the scheduled time to create a run or a batch for now, or zero. nextStart is the next scheduled time.
	start, nextStart time.Time
	// exists is true if the run or the batch for start has already been created.
	exists         bool
	cancel, delete []child
}

// nameFor derives a child's name from its scheduled time, so that a retry cannot create a second child.
func nameFor(s *v1alpha1.AgentSchedule, start time.Time) string {
	return fmt.Sprintf("%s-%d", s.Name, start.Unix()/60)
}

func decide(s *v1alpha1.AgentSchedule, children []child, now time.Time) decision {
	zone, err := loadZone(s.Spec.TimeZone)
	var times calendar
	if err == nil {
		times, err = parseCalendar(s.Spec.Schedule, zone)
	}
	if err != nil {
		return decision{state: runstatus.State{Reason: v1alpha1.ReasonInvalid, Message: "The schedule or its time zone " + err.Error(), Stuck: true}}
	}

	due := times.Latest(cmp.Or(s.Status.LastScheduleTime, &s.CreationTimestamp).Time, now)
	// An earlier reconcile may have created the child that is due, and then failed to write the status.
	others := slices.DeleteFunc(slices.Clone(children), func(c child) bool { return c.GetName() == nameFor(s, due) })
	active := slices.DeleteFunc(slices.Clone(others), func(c child) bool { return c.phase.Final() })
	d := decision{nextStart: times.Next(now), delete: overHistoryLimit(&s.Spec, others), state: runstatus.State{Reason: v1alpha1.ReasonScheduled, Message: "It waits for its next time."}}

	switch deadline := time.Duration(s.Spec.StartingDeadlineSeconds) * time.Second; {
	case len(others) < len(children):
		d.start, d.exists = due, true
	case s.Spec.Suspend:
		d.nextStart, d.state = time.Time{}, runstatus.State{Reason: v1alpha1.ReasonSuspended, Message: "It is suspended."}
	case due.IsZero():
	case deadline > 0 && now.Sub(due) > deadline:
		d.state = runstatus.State{Reason: v1alpha1.ReasonStartMissed, Message: fmt.Sprintf(
			"The start at %s was left out, as spec.startingDeadlineSeconds had passed.", due.Format(time.RFC3339))}
	case len(active) > 0 && s.Spec.ConcurrencyPolicy == v1alpha1.ConcurrencyForbid:
		d.state = runstatus.State{Reason: v1alpha1.ReasonStartHeld, Message: fmt.Sprintf(
			"The start at %s waits for %s to end.", due.Format(time.RFC3339), active[0].GetName())}
	default:
		d.start = due
	}
	if !d.start.IsZero() && s.Spec.ConcurrencyPolicy == v1alpha1.ConcurrencyReplace {
		d.cancel = active
	}
	return d
}

// overHistoryLimit returns the oldest finished children that exceed the history limits.
func overHistoryLimit(spec *v1alpha1.AgentScheduleSpec, children []child) (old []child) {
	remaining := map[bool]int32{
		true:  *cmp.Or(spec.SuccessfulHistoryLimit, new(int32(v1alpha1.DefaultSuccessfulHistory))),
		false: *cmp.Or(spec.FailedHistoryLimit, new(int32(v1alpha1.DefaultFailedHistory))),
	}
	for _, c := range slices.Backward(children) {
		if succeeded := c.phase == v1alpha1.RunSucceeded; c.phase.Final() {
			remaining[succeeded]--
			if remaining[succeeded] < 0 {
				old = append(old, c)
			}
		}
	}
	return old
}

// lastResult returns the outcome of the child that ended last, or recorded if no child ended after that.
func lastResult(recorded *v1alpha1.ScheduleResult, children []child) *v1alpha1.ScheduleResult {
	for _, c := range slices.Backward(children) {
		if c.phase.Final() && c.ended != nil && (recorded == nil || recorded.CompletionTime.Before(c.ended)) {
			recorded = &v1alpha1.ScheduleResult{
				Name: c.GetName(), Phase: c.phase, Reason: c.reason, Message: text.Cut(c.message, maxResultMessage), CompletionTime: *c.ended,
			}
		}
	}
	return recorded
}

// apply writes a decision that has been carried out into the schedule's status.
func (d decision) apply(s *v1alpha1.AgentSchedule, children []child, now time.Time) {
	status := &s.Status
	status.ObservedGeneration, status.Active, status.NextScheduleTime = s.Generation, nil, nil
	status.LastResult = lastResult(status.LastResult, children)
	for _, c := range children {
		if !c.phase.Final() {
			status.Active = append(status.Active, c.GetName())
		} else if c.phase == v1alpha1.RunSucceeded && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(c.ended)) {
			status.LastSuccessfulTime = c.ended
		}
	}
	if !d.start.IsZero() {
		status.LastScheduleTime = &metav1.Time{Time: d.start}
		if !d.exists {
			status.Active = append(status.Active, nameFor(s, d.start))
		}
	}
	if !d.nextStart.IsZero() {
		status.NextScheduleTime = &metav1.Time{Time: d.nextStart}
	}
	stalled := d.state.SetStuck(&status.Conditions, s.Generation, now)
	for _, c := range []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: runstatus.ConditionStatus(!d.state.Stuck)},
		{Type: v1alpha1.ConditionStalled, Status: runstatus.ConditionStatus(stalled)},
	} {
		c.Reason, c.Message, c.ObservedGeneration = d.state.Reason, d.state.Message, s.Generation
		runstatus.PutCondition(&status.Conditions, c, now)
	}
}
