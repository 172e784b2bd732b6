package agentrun

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// podAged is a pod for bubblewrap that has no node yet.
func podAged(age time.Duration) fact {
	return func(w *world) {
		hasPod(w)
		w.seen.sandbox = nodes.BubblewrapSeccomp
		w.seen.pod.CreationTimestamp = ago(age)
		w.seen.pod.Annotations = map[string]string{podspec.SandboxAnnotation: string(nodes.BubblewrapSeccomp)}
	}
}

func unschedulable(message string) fact {
	return func(w *world) {
		w.seen.pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: message, LastTransitionTime: w.seen.pod.CreationTimestamp,
		}}
	}
}

// onNode puts the pod on a node whose proof has had an outcome for some time.
func onNode(outcome nodes.Outcome, age time.Duration) fact {
	return func(w *world) {
		record, err := json.Marshal(nodes.Record{Seccomp: nodes.Proof{Outcome: outcome, Time: ago(age).Time}})
		Expect(err).NotTo(HaveOccurred())
		w.seen.node = &corev1.Node{}
		w.seen.node.Name, w.seen.node.Annotations = "node", map[string]string{nodes.Annotation: string(record)}
		if outcome == nodes.Failed {
			w.seen.node.Labels = map[string]string{nodes.BubblewrapSeccomp.AvoidLabel(): "true"}
		}
		w.seen.pod.Spec.NodeName = "node"
	}
}

var _ = Describe("A pod that has not started", func() {
	young, old := podAged(time.Minute), podAged(time.Hour)
	unproved, justPassed, longPassed, failedNode := onNode(nodes.Pending, 0), onNode(nodes.Passed, 0), onNode(nodes.Passed, 2*time.Hour), onNode(nodes.Failed, 0)
	noProfile := waiting("CreateContainerError", "apparmor profile not found")
	dismissed := exited("agent", "Error", 1)
	refused := func(w *world) { w.seen.pod.Status.Phase, w.seen.pod.Status.Reason = corev1.PodFailed, "AppArmor" }
	otherSandbox := func(w *world) { w.seen.sandbox = nodes.Landlock }

	DescribeTable("stays", func(want string, facts []fact) {
		Expect(outcome(facts...)).To(Equal(want))
		Expect(decideGiven(facts...).release).To(BeNil())
	},
		Entry("while a node may be added", "Pending Unschedulable", []fact{young, unschedulable("Insufficient cpu")}),
		Entry("and is stuck if none is", "Pending Unschedulable stuck", []fact{old, unschedulable("Insufficient cpu")}),
		Entry("and is stuck at once for a claim", "Pending Unschedulable stuck", []fact{young, unschedulable(`persistentvolumeclaim "a" not found`)}),
		Entry("until a new node has its profile", "Pending NodeNotProved", []fact{young, unproved, noProfile}),
		Entry("until the kubelet tries again", "Pending NodeNotProved", []fact{young, justPassed, noProfile}),
		Entry("and is stuck if the profile never comes", "Pending NodeNotProved stuck", []fact{old, unproved, noProfile}),
		Entry("and is stuck if a proved node lost it", "Pending SandboxUnavailable stuck", []fact{young, longPassed, noProfile}),
		Entry("until the proof ends, if its sandbox failed", "Pending NodeNotProved", []fact{young, unproved, dismissed}),
		Entry("until the proof ends, if the kubelet refused it", "Pending NodeNotProved", []fact{young, unproved, refused}),
		Entry("on its node, though other nodes need another sandbox", "Pending PodStarting", []fact{young, unproved, otherSandbox}),
		Entry("and fails its run if the node had been proved", "Failed PodFailed", []fact{young, longPassed, dismissed}),
		Entry("and fails its run for a cause that no node is to blame for", "Failed OutOfMemory", []fact{young, unproved, exited("toolbox", "OOMKilled", 137)}),
	)

	DescribeTable("is replaced, with no restart counted,", func(failedNode string, facts []fact) {
		Expect(decideGiven(append(facts, lastTry)...).release).To(Equal(&podRelease{failedNode: failedNode}))
	},
		Entry("if it has no node, and another sandbox is chosen", "", []fact{young, otherSandbox}),
		Entry("if it has no node, and no sandbox works", "", []fact{young, func(w *world) {
			w.seen.sandbox, w.seen.policyProblem = "", &problem{reason: v1alpha1.ReasonSandboxUnavailable}
		}}),
		Entry("if its node fails the proof", "node", []fact{young, failedNode, noProfile}),
		Entry("if it failed, and so did its node", "node", []fact{young, failedNode, dismissed}),
		Entry("if the kubelet refused it, and the node is ruled out", "node", []fact{young, failedNode, refused}),
		Entry("if it failed before its node passed", "", []fact{young, justPassed, dismissed}),
	)

	It("slows down once it has left five nodes, so that an autoscaler does not add them without end", func() {
		run := &v1alpha1.AgentRun{}
		leftBefore := func(w *world) { w.run.Status.FailedNodes = run.Status.FailedNodes }
		var pauses []time.Duration
		for range 6 {
			decideGiven(young, failedNode, noProfile, leftBefore).apply(run, now)
			pauses = append(pauses, run.Status.NextAttemptTime.Sub(now))
		}
		Expect(pauses).To(HaveExactElements(BeZero(), BeZero(), BeZero(), BeZero(), 10*time.Minute, 10*time.Minute))
		Expect(run.Status.FailedNodes).To(HaveLen(5))

		next := decideBetweenPods(run, observed{}, now)
		Expect(next.state).To(And(HaveField("Reason", v1alpha1.ReasonSandboxUnavailable), HaveField("Stuck", true)))
		Expect(next.requeueAfter).To(Equal(10 * time.Minute))
		Expect(decideBetweenPods(run, observed{}, now.Add(next.requeueAfter)).createPod).To(BeTrue())
	})

	It("names its pull Secrets if an image cannot be pulled", func() {
		withSecret := func(w *world) {
			w.seen.pod.Namespace, w.seen.pod.Spec.ImagePullSecrets = "team", []corev1.LocalObjectReference{{Name: "registry"}}
		}
		Expect(decideGiven(young, withSecret, waiting("ErrImagePull", "401")).state.Message).To(
			HaveSuffix("with the pull Secrets registry, which must exist in the namespace team: 401"))
	})

	It("is looked at again when the wait for a node is over", func() {
		Expect(decideGiven(young, unschedulable("")).requeueAfter).To(Equal(9 * time.Minute))
	})
})
