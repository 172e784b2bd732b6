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
)

// child is a run or a batch that a schedule has started.
type child struct {
	client.Object
	phase v1alpha1.RunPhase
	ended *metav1.Time
}

// step is what to do about a schedule.
type step struct {
	state runstatus.State
	// start is the time to start a run or a batch for, or zero. next is the time after that.
	start, next time.Time
	// made says that the start's run or batch exists already.
	made           bool
	cancel, delete []child
}

// nameFor is the same for each try at one start, so that it happens once.
func nameFor(s *v1alpha1.AgentSchedule, start time.Time) string {
	return fmt.Sprintf("%s-%d", s.Name, start.Unix()/60)
}

func decide(s *v1alpha1.AgentSchedule, children []child, now time.Time) step {
	zone, err := loadZone(s.Spec.TimeZone)
	var times calendar
	if err == nil {
		times, err = parseCalendar(s.Spec.Schedule, zone)
	}
	if err != nil {
		return step{state: runstatus.State{Reason: v1alpha1.ReasonInvalid, Message: "The schedule or its time zone " + err.Error(), Stuck: true}}
	}

	due := times.Latest(cmp.Or(s.Status.LastScheduleTime, &s.CreationTimestamp).Time, now)
	// The start that is due may have been made by a pass whose status write was lost.
	others := slices.DeleteFunc(slices.Clone(children), func(c child) bool { return c.GetName() == nameFor(s, due) })
	active := slices.DeleteFunc(slices.Clone(others), func(c child) bool { return c.phase.Final() })
	next := step{next: times.Next(now), delete: beyondHistory(&s.Spec, others), state: runstatus.State{Reason: v1alpha1.ReasonScheduled, Message: "It waits for its next time."}}

	switch deadline := time.Duration(s.Spec.StartingDeadlineSeconds) * time.Second; {
	case len(others) < len(children):
		next.start, next.made = due, true
	case s.Spec.Suspend:
		next.next, next.state = time.Time{}, runstatus.State{Reason: v1alpha1.ReasonSuspended, Message: "It is suspended."}
	case due.IsZero():
	case deadline > 0 && now.Sub(due) > deadline:
		next.state = runstatus.State{Reason: v1alpha1.ReasonStartMissed, Message: fmt.Sprintf(
			"The start at %s was left out, as spec.startingDeadlineSeconds had passed.", due.Format(time.RFC3339))}
	case len(active) > 0 && s.Spec.ConcurrencyPolicy == v1alpha1.ConcurrencyForbid:
		next.state = runstatus.State{Reason: v1alpha1.ReasonStartHeld, Message: fmt.Sprintf(
			"The start at %s waits for %s to end.", due.Format(time.RFC3339), active[0].GetName())}
	default:
		next.start = due
	}
	if !next.start.IsZero() && s.Spec.ConcurrencyPolicy == v1alpha1.ConcurrencyReplace {
		next.cancel = active
	}
	return next
}

// beyondHistory returns the finished children that are not among the newest that are kept.
func beyondHistory(spec *v1alpha1.AgentScheduleSpec, children []child) (old []child) {
	room := map[bool]int32{
		true:  *cmp.Or(spec.SuccessfulHistoryLimit, new(int32(v1alpha1.DefaultSuccessfulHistory))),
		false: *cmp.Or(spec.FailedHistoryLimit, new(int32(v1alpha1.DefaultFailedHistory))),
	}
	for _, c := range slices.Backward(children) {
		if succeeded := c.phase == v1alpha1.RunSucceeded; c.phase.Final() {
			if room[succeeded]--; room[succeeded] < 0 {
				old = append(old, c)
			}
		}
	}
	return old
}

// apply makes the schedule's status show the step, which has been taken.
func (next step) apply(s *v1alpha1.AgentSchedule, children []child, now time.Time) {
	status := &s.Status
	status.ObservedGeneration, status.Active, status.NextScheduleTime = s.Generation, nil, nil
	for _, c := range children {
		if !c.phase.Final() {
			status.Active = append(status.Active, c.GetName())
		} else if c.phase == v1alpha1.RunSucceeded && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(c.ended)) {
			status.LastSuccessfulTime = c.ended
		}
	}
	if !next.start.IsZero() {
		status.LastScheduleTime = &metav1.Time{Time: next.start}
		if !next.made {
			status.Active = append(status.Active, nameFor(s, next.start))
		}
	}
	if !next.next.IsZero() {
		status.NextScheduleTime = &metav1.Time{Time: next.next}
	}
	for _, c := range []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: runstatus.ConditionStatus(!next.state.Stuck)},
		{Type: v1alpha1.ConditionStalled, Status: runstatus.ConditionStatus(next.state.Stuck)},
	} {
		c.Reason, c.Message, c.ObservedGeneration = next.state.Reason, next.state.Message, s.Generation
		runstatus.PutCondition(&status.Conditions, c, now)
	}
}
