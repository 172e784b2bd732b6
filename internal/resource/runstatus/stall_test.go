package runstatus_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

var _ = Describe("A stuck run", func() {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var run *v1alpha1.AgentRun
	BeforeEach(func() { run = &v1alpha1.AgentRun{} })

	// stalledAt makes the run stuck at some time after the start, and reports whether it is Stalled then.
	stalledAt := func(elapsed time.Duration, reason string) bool {
		GinkgoHelper()
		state := runstatus.State{Phase: v1alpha1.RunPending, Reason: reason, Message: "Because.", Stuck: true}
		runstatus.Set(run, state, start.Add(elapsed))
		Expect(runstatus.Of(run)).To(Equal(state))
		stalled := meta.IsStatusConditionTrue(run.Status.Conditions, v1alpha1.ConditionStalled)
		Expect(meta.IsStatusConditionTrue(run.Status.Conditions, v1alpha1.ConditionReconciling)).To(Equal(!stalled))
		return stalled
	}

	DescribeTable("is stalled only after its grace period", func(reason string, grace time.Duration) {
		Expect(stalledAt(0, reason)).To(BeFalse())
		Expect(stalledAt(grace-time.Second, reason)).To(BeFalse())
		Expect(runstatus.UntilStalled(run.Status.Conditions, start.Add(grace-time.Second))).To(Equal(time.Second))
		Expect(stalledAt(grace, reason)).To(BeTrue())
	},
		EntryDescription("%s: %v"),
		Entry(nil, v1alpha1.ReasonPolicyNotFound, 30*time.Second),
		Entry(nil, v1alpha1.ReasonSecretNotFound, 30*time.Second),
		Entry(nil, v1alpha1.ReasonConfigMapNotFound, 30*time.Second),
		Entry(nil, v1alpha1.ReasonServiceAccountNotFound, 30*time.Second),
		Entry(nil, v1alpha1.ReasonQuotaExceeded, 30*time.Second),
		Entry(nil, v1alpha1.ReasonAPIKeyRefused, 30*time.Second),
		Entry(nil, "OfANewerAgent", 30*time.Second),
		Entry(nil, v1alpha1.ReasonModelUnavailable, 2*time.Minute),
		Entry(nil, v1alpha1.ReasonMCPUnavailable, 2*time.Minute),
		Entry(nil, v1alpha1.ReasonGitUnavailable, 2*time.Minute),
		Entry(nil, v1alpha1.ReasonOutputsNotStored, 2*time.Minute),
		Entry(nil, v1alpha1.ReasonImagePullFailed, 2*time.Minute),
	)

	It("is stalled at once if only a change to it can help", func() {
		Expect(stalledAt(0, v1alpha1.ReasonRestored)).To(BeTrue())
	})

	It("is stalled though its causes take turns, and stays so", func() {
		Expect(stalledAt(0, v1alpha1.ReasonAPIKeyRefused)).To(BeFalse())
		Expect(stalledAt(20*time.Second, v1alpha1.ReasonModelUnavailable)).To(BeFalse())
		Expect(stalledAt(40*time.Second, v1alpha1.ReasonAPIKeyRefused)).To(BeTrue())
		Expect(stalledAt(time.Minute, v1alpha1.ReasonModelUnavailable)).To(BeTrue())
	})

	It("gets a new grace period once it has gone on", func() {
		stalledAt(0, v1alpha1.ReasonModelUnavailable)
		Expect(stalledAt(time.Hour, v1alpha1.ReasonModelUnavailable)).To(BeTrue())
		runstatus.Set(run, runstatus.Working, start.Add(time.Hour))
		Expect(runstatus.Of(run)).To(Equal(runstatus.Working))
		Expect(stalledAt(time.Hour, v1alpha1.ReasonModelUnavailable)).To(BeFalse())
	})

	It("stays stalled if a release without the condition Stuck made it so", func() {
		runstatus.SetCondition(run, v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonPolicyNotFound, "", start)
		Expect(runstatus.Of(run).Stuck).To(BeTrue())
		Expect(stalledAt(0, v1alpha1.ReasonPolicyNotFound)).To(BeTrue())
	})
})
