package agentrun

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func targeted(kind corev1.PodConditionType, reason string) fact {
	return func(w *world) {
		w.seen.pod.Status.Conditions = []corev1.PodCondition{{Type: kind, Status: corev1.ConditionTrue, Reason: reason, Message: "Make room."}}
	}
}

var _ = Describe("A run whose pod is disrupted", func() {
	byKueue := all(targeted("TerminationTarget", "WorkloadEvictedDueToPreempted"), podDeleted(0))
	byScheduler := all(targeted(corev1.DisruptionTarget, corev1.PodReasonPreemptionByScheduler), podDeleted(0))
	deactivated := all(targeted("TerminationTarget", "WorkloadEvictedDueToDeactivated"), podDeleted(0))
	drained := all(targeted(corev1.DisruptionTarget, "EvictionByEvictionAPI"), podDeleted(0))
	stopped := exited("agent", "Completed", 0)
	vanished := func(w *world) { w.seen.lastDisruption, w.seen.pod = disruptionOf(w.seen.pod), nil }

	DescribeTable("says how", func(state, how string, facts []fact) {
		Expect(outcome(facts...)).To(Equal(state))
		Expect(decideGiven(facts...).state.Message).To(MatchRegexp(`The pod was %s \(\w+\): Make room\.$`, how))
	},
		Entry("for Kueue's preemption", "Failed PodLost", "preempted", []fact{started, byKueue, stopped}),
		Entry("for the scheduler's", "Failed PodLost", "preempted", []fact{started, byScheduler, stopped}),
		Entry("when the pod is already gone", "Failed PodLost", "preempted", []fact{started, byKueue, vanished}),
		Entry("with persistence", "Pending Restarting", "preempted", []fact{persistent, started, byKueue, stopped}),
		Entry("before the agent starts", "Pending Restarting", "preempted", []fact{hasPod, byKueue}),
		Entry("for Kueue's other evictions", "Failed PodLost", "evicted", []fact{started, deactivated, stopped}),
		Entry("for a drain", "Failed PodLost", "evicted", []fact{started, drained, vanished}),
	)

	DescribeTable("before its agent starts uses a restart", func(cause fact, uses bool) {
		Expect(decideGiven(hasPod, cause).release).To(HaveValue(Equal(podRelease{lost: uses})))
	},
		Entry("not for Kueue's preemption", byKueue, false),
		Entry("not for the scheduler's", byScheduler, false),
		Entry("not when the pod is already gone", all(byKueue, vanished), false),
		Entry("for an eviction that could repeat without end", deactivated, true),
	)

	It("keeps a pod that is only marked", func() {
		Expect(outcome(hasPod, targeted("TerminationTarget", "WorkloadEvictedDueToPreempted"))).To(Equal("Pending PodStarting"))
	})

	It("remembers that for the one pod, until the run is deleted", func(ctx context.Context) {
		var w world
		var log disruptionLog
		all(hasPod, byKueue)(&w)
		w.run.Name, w.run.Status.PodUID, w.seen.pod.UID = "run", "first", "first"
		w.seen.pod.OwnerReferences = []metav1.OwnerReference{{Kind: v1alpha1.AgentRunKind, Name: "run", Controller: new(true)}}
		Expect(log.record(ctx, w.seen.pod)).To(ConsistOf(HaveField("Name", "run")))
		Expect(log.of(&w.run).preempted()).To(BeTrue())

		withNextPod := w.run.DeepCopy()
		withNextPod.Status.PodUID = "second"
		Expect(log.of(withNextPod)).To(BeNil())
		log.forget(client.ObjectKeyFromObject(&w.run))
		Expect(log.of(&w.run)).To(BeNil())
	})
})

var _ = It("A run at Kueue's gate names the Workload that says why", func() {
	atKueue := func(w *world) {
		w.seen.pod.Namespace, w.seen.pod.UID = "team", "1234"
		w.seen.pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "kueue.x-k8s.io/admission"}}
	}
	Expect(decideGiven(hasPod, atKueue).state.Message).To(HaveSuffix("kubectl -n team describe workloads.kueue.x-k8s.io -l kueue.x-k8s.io/job-uid=1234"))
	Expect(decideGiven(hasPod, podGated).state.Message).To(Equal("The pod waits at the scheduling gate queue."))
})
