package runstatus_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

func TestRunStatus(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "RunStatus")
}

var _ = Describe("The status of a run", func() {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var run *v1alpha1.AgentRun
	BeforeEach(func() { run = &v1alpha1.AgentRun{} })

	DescribeTable("shows a state in its conditions",
		func(phase v1alpha1.RunPhase, finished, succeeded, reconciling, stalled string) {
			state := runstatus.State{Phase: phase, Reason: "Why", Message: "Because."}
			runstatus.Set(run, state, now)
			shown := map[string]string{}
			for _, c := range run.Status.Conditions {
				shown[c.Type] = string(c.Status)
			}
			Expect(shown).To(Equal(map[string]string{"Finished": finished, "Succeeded": succeeded, "Reconciling": reconciling, "Stalled": stalled}))
			Expect(runstatus.Of(run)).To(Equal(state))
		},
		Entry("working", v1alpha1.RunRunning, "False", "Unknown", "True", "False"),
		Entry("succeeded", v1alpha1.RunSucceeded, "True", "True", "False", "False"),
		Entry("failed", v1alpha1.RunFailed, "True", "False", "False", "True"),
		Entry("cancelled", v1alpha1.RunCancelled, "True", "False", "False", "False"),
	)

	DescribeTable("lets a batch retry only what another run may mend", func(reason string, retried bool) {
		runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunFailed, Reason: reason}, now)
		Expect(runstatus.Retriable(run)).To(Equal(retried))
	},
		Entry(nil, v1alpha1.ReasonForgeUnavailable, true),
		Entry(nil, v1alpha1.ReasonPublishingRejected, false),
		Entry(nil, v1alpha1.ReasonBranchTaken, false),
	)

	It("waits for nothing once it has ended", func() {
		run.Status.PendingApproval = "run-1"
		runstatus.SetCondition(run, v1alpha1.ConditionAgentWaiting, metav1.ConditionTrue, "Why", "", now)
		runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunFailed}, now)
		Expect(run.Status.PendingApproval).To(BeEmpty())
		Expect(run.Status.Conditions).NotTo(ContainElement(HaveField("Type", v1alpha1.ConditionAgentWaiting)))
		Expect(run.Status.CompletionTime.Time).To(Equal(now))
	})

	It("makes a message one escaped line that fits an Event, and then leaves it alone", func() {
		runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunFailed, Message: "a\n\x1b[2J" + strings.Repeat("é", 5000)}, now)
		message := runstatus.Of(run).Message
		Expect(message).To(HavePrefix("a \\u001b[2J"))
		Expect(len(message)).To(BeNumerically("<=", 1024))

		before := run.DeepCopy()
		runstatus.Set(run, runstatus.Of(run), now.Add(time.Hour))
		Expect(run).To(Equal(before))
	})
})
