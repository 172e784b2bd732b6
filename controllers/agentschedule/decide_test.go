package agentschedule

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

func TestAgentSchedule(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "AgentSchedule")
}

// now is ten minutes past the hour. The hourly schedule last started a run three hours ago.
var now = time.Date(2030, 1, 1, 12, 10, 0, 0, time.UTC)

func hourly(spec string) *v1alpha1.AgentSchedule {
	s := &v1alpha1.AgentSchedule{ObjectMeta: metav1.ObjectMeta{Name: "s"}, Spec: v1alpha1.AgentScheduleSpec{Schedule: "@hourly"}}
	Expect(yaml.UnmarshalStrict([]byte(spec), &s.Spec)).To(Succeed())
	s.Status.LastScheduleTime = &metav1.Time{Time: hour(9)}
	return s
}

func hour(h int) time.Time { return time.Date(2030, 1, 1, h, 0, 0, 0, time.UTC) }

func startedAt(h int, phase v1alpha1.RunPhase) child {
	return child{Object: &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: nameFor(hourly("{}"), hour(h))}}, phase: phase}
}

var _ = Describe("A schedule", func() {
	busy := startedAt(9, v1alpha1.RunRunning)

	DescribeTable("decides", func(spec string, starts bool, reason string, cancels int, children ...child) {
		next := decide(hourly(spec), children, now)
		Expect([]any{next.start.Equal(hour(12)), next.state.Reason, len(next.cancel)}).To(HaveExactElements(starts, reason, cancels))
	},
		Entry("to make up for the latest missed start alone", "{}", true, v1alpha1.ReasonScheduled, 0, busy),
		Entry("to leave out one that is too late", "{startingDeadlineSeconds: 60}", false, v1alpha1.ReasonStartMissed, 0),
		Entry("to start nothing while suspended", "{suspend: true}", false, v1alpha1.ReasonSuspended, 0),
		Entry("to wait for the last one", "{concurrencyPolicy: Forbid}", false, v1alpha1.ReasonStartHeld, 0, busy),
		Entry("to start once that has ended", "{concurrencyPolicy: Forbid}", true, v1alpha1.ReasonScheduled, 0, startedAt(9, v1alpha1.RunFailed)),
		Entry("to replace it", "{concurrencyPolicy: Replace}", true, v1alpha1.ReasonScheduled, 1, busy),
		Entry("not to replace a start by itself", "{concurrencyPolicy: Replace}", true, v1alpha1.ReasonScheduled, 0, startedAt(12, v1alpha1.RunRunning)),
		Entry("to finish a replacement that was cut short", "{concurrencyPolicy: Replace}", true, v1alpha1.ReasonScheduled, 1, busy, startedAt(12, v1alpha1.RunRunning)),
		Entry("nothing in a zone that is unknown", "{timeZone: Mars/Olympus}", false, v1alpha1.ReasonInvalid, 0),
	)

	It("lists a start as active at once, and does not make it again", func() {
		for _, children := range [][]child{nil, {startedAt(12, v1alpha1.RunRunning)}} {
			s := hourly("{}")
			next := decide(s, children, now)
			next.apply(s, children, now)
			Expect(next.exists).To(Equal(children != nil))
			Expect(s.Status.Active).To(ConsistOf(nameFor(s, hour(12))))
		}
	})

	It("is not ready while its start is refused, and is stalled only if that lasts", func() {
		s := hourly("{}")
		refused := decision{state: runstatus.State{Reason: v1alpha1.ReasonRunRefused, Stuck: true}}
		refused.apply(s, nil, now)
		Expect(meta.IsStatusConditionFalse(s.Status.Conditions, v1alpha1.ConditionReady)).To(BeTrue())
		Expect(meta.IsStatusConditionFalse(s.Status.Conditions, v1alpha1.ConditionStalled)).To(BeTrue())
		refused.apply(s, nil, now.Add(time.Minute))
		Expect(meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionStalled)).To(BeTrue())
	})

	It("shows the result that came last, also once that run is deleted", func() {
		s, slow, quick := hourly("{suspend: true}"), startedAt(7, v1alpha1.RunFailed), startedAt(8, v1alpha1.RunSucceeded)
		slow.ended, slow.reason, quick.ended = &metav1.Time{Time: hour(11)}, "NotDone", &metav1.Time{Time: hour(10)}
		for _, children := range [][]child{{slow, quick, busy}, {quick}, nil} {
			decide(s, children, now).apply(s, children, now)
			Expect(s.Status.LastResult).To(Equal(&v1alpha1.ScheduleResult{Name: slow.GetName(), Phase: v1alpha1.RunFailed, Reason: "NotDone", CompletionTime: *slow.ended}))
		}
	})

	It("counts a run that a person started by its age, and not by its name", func() {
		manual, later := startedAt(5, v1alpha1.RunFailed), startedAt(6, v1alpha1.RunFailed)
		manual.SetName("s-now-abcde")
		manual.SetCreationTimestamp(metav1.NewTime(hour(5)))
		later.SetCreationTimestamp(metav1.NewTime(hour(6)))
		Expect(decide(hourly("{}"), slices.SortedFunc(slices.Values([]child{later, manual}), byAge), now).delete).To(ConsistOf(manual))
	})

	It("keeps the newest of each outcome, and any that the status does not list yet", func() {
		children := []child{
			startedAt(5, v1alpha1.RunFailed), startedAt(6, v1alpha1.RunSucceeded), startedAt(7, v1alpha1.RunCancelled), busy, startedAt(12, v1alpha1.RunSucceeded),
		}
		Expect(decide(hourly("{successfulHistoryLimit: 0}"), children, now).delete).To(ConsistOf(children[0], children[1]))
	})
})
