package agentrun

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func persistent(w *world) { w.run.Spec.Persistence = &v1alpha1.Persistence{} }
func suspend(w *world)    { w.run.Spec.Suspend = true }
func unsuspend(w *world)  { w.run.Spec.Suspend = false }
func answered(w *world)   { w.seen.approval = nil }
func pauseOver(w *world)  { w.run.Status.NextAttemptTime = new(ago(0)) }

func left(reason string) fact { return condition(v1alpha1.ConditionAgentLeft, reason, 0) }

func restarted(times int32) fact { return func(w *world) { w.run.Status.Restarts = times } }

func admitted(stamp string) fact {
	return func(w *world) {
		w.run.CreationTimestamp, w.run.Annotations = ago(0), map[string]string{v1alpha1.AdmittedAnnotation: stamp}
	}
}

func all(facts ...fact) fact {
	return func(w *world) {
		for _, f := range facts {
			f(w)
		}
	}
}

var _ = Describe("a run that outlives its pod", func() {
	working := all(persistent, started)
	crashed := all(working, exited("agent", "Error", 137))
	parked := all(working, asking, left(v1alpha1.ReasonParked), decided, podGone)

	DescribeTable("gets the decision", func(want string, facts []fact) { Expect(outcome(facts...)).To(Equal(want)) },
		Entry("a restart after a crash", "Pending Restarting", []fact{crashed}),
		Entry("no new pod while the old one exists", "Pending Restarting", []fact{crashed, decided}),
		Entry("a new pod once it is gone", "a new pod", []fact{crashed, decided, podGone}),
		Entry("no new pod while a cut-off node may run the old one", "Pending NodeUnreachable stuck", []fact{working, podDeleted(time.Hour), decided, pauseOver}),
		Entry("no new pod while the lease of a vanished one may hold", "Pending Restarting", []fact{working, podGone, decided}),
		Entry("a new pod after that", "a new pod", []fact{working, podGone, decided, pauseOver}),
		Entry("a new pod at once if the agent said that it had stopped", "a new pod", []fact{working, left(v1alpha1.ReasonPodLost), podGone, decided}),
		Entry("a failure after the last restart", "Failed OutOfMemory", []fact{working, restarted(10), exited("agent", "OOMKilled", 137)}),
		Entry("the agent's own reason for that", "Failed SandboxUnavailable", []fact{working, restarted(10), left(v1alpha1.ReasonSandboxUnavailable), exited("agent", "Completed", 0)}),

		Entry("no pod while a person decides", "AwaitingApproval Parked", []fact{parked}),
		Entry("no pod either if the last one crashed meanwhile", "AwaitingApproval Parked", []fact{crashed, asking, decided, podGone}),
		Entry("a pod on the decision, however often it has restarted", "a new pod", []fact{restarted(10), parked, answered}),
		Entry("a pod to store the outputs of a cancelled run", "a new pod", []fact{parked, suspend, cancel}),
		Entry("an end if that does not come", "Cancelled Cancelled", []fact{parked, cancel, noPolicy, condition(v1alpha1.ConditionCancelRequested, "Cancelling", time.Hour)}),

		Entry("no pod for a run that starts suspended", "Suspended Suspended", []fact{suspend}),
		Entry("a suspension before the agent starts", "a new pod", []fact{hasPod, lastTry, suspend, decided, podGone, unsuspend}),
		Entry("a wait for the safe point", "Running Suspending", []fact{working, suspend}),
		Entry("a suspension with no pod", "Suspended Suspended", []fact{working, suspend, left(v1alpha1.ReasonSuspended), decided, podGone, answered}),
		Entry("a suspension in the pod, without persistence", "Suspended Suspended", []fact{started, suspend, condition(v1alpha1.ConditionAgentWaiting, v1alpha1.ReasonSuspended, 0)}),

		Entry("a pod for a run that is new", "a new pod", []fact{admitted(now.Add(-time.Second).Format(time.RFC3339))}),
		Entry("none for a copy", "Pending Restored stuck", []fact{admitted("again at " + now.Format(time.RFC3339))}),
		Entry("none for a copy that admission did not see", "Pending Restored stuck", []fact{admitted(now.Add(-time.Hour).Format(time.RFC3339))}),
		Entry("none for a copy with its status", "Pending Restored stuck", []fact{parked, answered, admitted("again")}),
	)

	It("backs off, up to a bound", func() {
		var pauses []time.Duration
		for _, times := range []int32{0, 1, 3, 9} {
			pauses = append(pauses, decideGiven(crashed, restarted(times)).release.pause)
		}
		Expect(pauses).To(Equal([]time.Duration{0, time.Second, 7 * time.Second, maxBackoff}))
	})

	It("is deleted when its TTL is over", func() {
		ttl := func(w *world) { w.run.Spec.TTLSecondsAfterFinished = new(int32(60)) }
		Expect(decideGiven(started, ttl).deleteRun).To(BeFalse())
		early := decideGiven(ttl, finished(20*time.Second))
		Expect([]any{early.deleteRun, early.requeueAfter}).To(HaveExactElements(false, 40*time.Second))
		Expect(decideGiven(ttl, finished(time.Minute)).deleteRun).To(BeTrue())
	})
})
