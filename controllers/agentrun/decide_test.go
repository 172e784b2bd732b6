package agentrun

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

func TestAgentRun(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "AgentRun reconciler")
}

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// world is a run and its observed objects. A fact changes one thing about a world.
type world struct {
	run  v1alpha1.AgentRun
	seen observed
}

type fact func(*world)

func decideGiven(facts ...fact) decision {
	var w world
	for _, f := range facts {
		f(&w)
	}
	next := decide(&w.run, w.seen, now)
	Expect(decideAsCached(&w.run, w.seen)).To(Equal(next), "the decision reads what the cache drops")
	return next
}

func decideAsCached(run *v1alpha1.AgentRun, seen observed) decision {
	cached, err := objectcache.TrimRun(run.DeepCopy())
	Expect(err).NotTo(HaveOccurred())
	if seen.pod != nil {
		pod, err := objectcache.TrimPod(seen.pod)
		Expect(err).NotTo(HaveOccurred())
		seen.pod = pod.(*corev1.Pod)
	}
	return decide(cached.(*v1alpha1.AgentRun), seen, now)
}

// outcome summarizes a decision as text.
func outcome(facts ...fact) string {
	next := decideGiven(facts...)
	switch got := string(next.state.Phase) + " " + next.state.Reason; {
	case next.createPod:
		return "a new pod"
	case next.state.Stuck:
		return got + " stuck"
	default:
		return got
	}
}

func hasPod(w *world) {
	w.run.Status.Attempts, w.run.Status.PodName, w.seen.pod = 1, "pod", &corev1.Pod{}
}
func started(w *world) {
	hasPod(w)
	w.run.Status.AgentID, w.run.Status.StartTime = "agent", new(ago(time.Hour))
}
func podGone(w *world)   { w.seen.pod = nil }
func cancel(w *world)    { w.run.Spec.Cancel = true }
func noPolicy(w *world)  { w.seen.policyProblem = &problem{v1alpha1.ReasonPolicyNotFound, "no policy"} }
func lastTry(w *world)   { w.run.Status.Restarts = maxStartupRestarts }
func podExited(w *world) { w.seen.pod.Status.Phase = corev1.PodSucceeded }
func podGated(w *world) {
	w.seen.pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "queue"}}
}
func asking(w *world) {
	w.seen.approval = &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Name: "ask"}}
}
func podEvicted(w *world) {
	w.seen.pod.Status.Phase, w.seen.pod.Status.Reason = corev1.PodFailed, "Evicted"
}

// decided applies one reconcile to the facts so far.
func decided(w *world) { decide(&w.run, w.seen, now).apply(&w.run, now) }

func container(name string, state corev1.ContainerState) fact {
	return func(w *world) {
		w.seen.pod.Status.ContainerStatuses = append(w.seen.pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: name, State: state})
	}
}

func waiting(reason, message string) fact {
	return container("agent", corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func exited(name, reason string, code int32) fact {
	return container(name, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code}})
}

func runningFor(d time.Duration) fact {
	return container("agent", corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(d)}})
}

func podDeleted(d time.Duration) fact {
	return func(w *world) { w.seen.pod.DeletionTimestamp = new(ago(d)) }
}

func condition(kind, reason string, age time.Duration) fact {
	return func(w *world) { runstatus.SetCondition(&w.run, kind, metav1.ConditionTrue, reason, "", now.Add(-age)) }
}

func finished(d time.Duration) fact {
	return func(w *world) {
		runstatus.Set(&w.run, runstatus.State{Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonCompleted}, now.Add(-d))
	}
}

var _ = Describe("deciding about a run", func() {
	DescribeTable("creates a pod", func(facts ...fact) {
		Expect(decideGiven(facts...).createPod).To(BeTrue())
	},
		Entry("for a new run"),
		Entry("in place of one that was deleted before the agent started", fact(hasPod), fact(podGone), fact(decided)),
		Entry("in place of one that was evicted before the agent started", fact(hasPod), fact(podEvicted), fact(decided), fact(podGone)),
	)

	DescribeTable("gives the state", func(want string, facts []fact) {
		Expect(outcome(facts...)).To(Equal(want))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "Pending PolicyNotFound stuck", []fact{noPolicy}),
		Entry(nil, "Cancelled Cancelled", []fact{cancel, noPolicy}),
		Entry(nil, "Pending PodStarting", []fact{hasPod, waiting("ContainerCreating", "")}),
		Entry(nil, "Pending SchedulingGated", []fact{hasPod, podGated}),
		Entry(nil, "Pending ImagePullFailed stuck", []fact{hasPod, waiting("InvalidImageName", "")}),
		Entry(nil, "Pending ContainerError stuck", []fact{hasPod, waiting("CreateContainerError", "no such mount")}),
		Entry(nil, "Pending PodStarting", []fact{hasPod, runningFor(time.Second)}),
		Entry(nil, "Pending GatewayUnreachable stuck", []fact{hasPod, runningFor(time.Minute)}),
		Entry(nil, "Failed PodLost", []fact{hasPod, lastTry, podGone}),
		Entry(nil, "Failed PodFailed", []fact{hasPod, exited("toolbox", "Error", 2)}),

		Entry(nil, "Running Working", []fact{started}),
		Entry(nil, "AwaitingApproval AwaitingApproval", []fact{started, asking}),
		Entry(nil, "Running PolicyNotFound stuck", []fact{started, asking, noPolicy}),
		Entry(nil, "Running APIKeyRefused stuck", []fact{started, condition(v1alpha1.ConditionAgentWaiting, v1alpha1.ReasonAPIKeyRefused, 0)}),
		Entry(nil, "Failed PodLost", []fact{started, podGone}),
		Entry(nil, "Failed PodLost", []fact{started, podEvicted}),
		Entry(nil, "Failed OutOfMemory", []fact{started, exited("agent", "Error", 1), exited("toolbox", "OOMKilled", 137)}),
		Entry("Running while the agent may still store its journal", "Running Working", []fact{started, exited("toolbox", "Error", 2)}),
		Entry("Running while the agent may still store its outputs", "Running Working", []fact{started, podDeleted(time.Second)}),
		Entry("Failed when a deleted pod's node never reports", "Failed PodLost", []fact{started, podDeleted(time.Hour)}),
		Entry(nil, "Running Cancelling", []fact{started, cancel}),
		Entry(nil, "Cancelled Cancelled", []fact{started, cancel, podGone}),
		Entry(nil, "Succeeded Completed", []fact{started, finished(0), podGone, cancel}),
	)

	It("ends a cancelled run by force after the grace period", func() {
		requested := func(age time.Duration) decision {
			return decideGiven(started, cancel, condition(v1alpha1.ConditionCancelRequested, v1alpha1.ReasonCancelling, age))
		}
		Expect(requested(10 * time.Second).requeueAfter).To(Equal(20 * time.Second))
		Expect(requested(10 * time.Second).deletePod).To(BeFalse())
		Expect(requested(time.Minute).state.Phase).To(Equal(v1alpha1.RunCancelled))
		Expect(requested(time.Minute).deletePod).To(BeTrue())
	})

	It("names the harness's field for its container's problems", func() {
		unpulled := func(cause string) fact {
			return container("harness", corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: cause}})
		}
		Expect(decideGiven(hasPod, unpulled("not found")).state.Message).To(ContainSubstring("(spec.harness.image) cannot be pulled"))
		Expect(decideGiven(hasPod, unpulled("no match for platform in manifest")).state.Message).To(ContainSubstring("(spec.harness.image) is not built for the architecture"))
		Expect(decideGiven(started, exited("agent", "Error", 1), exited("harness", "OOMKilled", 137)).state.Message).To(ContainSubstring("spec.harness.resources"))
	})

	It("quotes a container's last log line, unless it is a journal entry", func() {
		Expect(lastLine("a\ntoolbox: no room\n")).To(Equal("toolbox: no room"))
		Expect(lastLine(`{"v":1,"type":"intent"}` + "\n")).To(BeEmpty())
	})

	It("restarts the grace period after an outage", func() {
		newLeader := func(w *world) { w.seen.leadingSince = now }
		Expect(outcome(started, cancel, condition(v1alpha1.ConditionCancelRequested, v1alpha1.ReasonCancelling, time.Hour), newLeader)).To(Equal("Running Cancelling"))
	})

	It("deletes a finished run's pod when it has exited, or the grace period has passed", func() {
		Expect(decideGiven(started, finished(time.Second)).deletePod).To(BeFalse())
		Expect(decideGiven(started, finished(time.Second), podExited).deletePod).To(BeTrue())
		Expect(decideGiven(started, finished(time.Hour)).deletePod).To(BeTrue())
	})

	It("keeps that pod if its log is the only journal", func() {
		unstored := func(w *world) {
			runstatus.Set(&w.run, runstatus.State{Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonOutputsNotStored}, now.Add(-time.Hour))
		}
		Expect(decideGiven(started, unstored, podExited).deletePod).To(BeFalse())
	})

	It("tells a quota from other refusals of the pod, and polls less often as the run ages", func() {
		aged := func(d time.Duration) *v1alpha1.AgentRun {
			return &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: ago(d)}}
		}
		young := creationRefused(aged(0), v1alpha1.ReasonPodRefused, "pod", errors.New(`pods "a" is forbidden: exceeded quota: small`), now)
		old := creationRefused(aged(time.Hour), v1alpha1.ReasonPodRefused, "pod", errors.New(`admission webhook "x" denied the request`), now)
		Expect(young.state.Reason).To(Equal(v1alpha1.ReasonQuotaExceeded))
		Expect(old.state.Reason).To(Equal(v1alpha1.ReasonPodRefused))
		Expect(young.requeueAfter).To(And(BeNumerically(">", 0), BeNumerically("<", old.requeueAfter)))
	})
})
