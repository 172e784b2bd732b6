package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var _ = Describe("What has ended", func() {
	It("refuses new limits for a run, and says what to do instead", func() {
		Expect(admin.Create(ctx, parse(runYAML("over", task+", limits: {turns: 1, activeTime: 90m}")))).To(Succeed())
		run := &v1alpha1.AgentRun{ObjectMeta: named("over")}
		complete(run)
		for _, limits := range []string{"{turns: 9}", "{tokens: 9}", "{activeTime: 2h}", "null"} {
			Expect(patch(admin, run, "spec: {limits: "+limits+"}")).To(failWith("spec.limits", "has ended", "create a new AgentRun"))
		}
		Expect(patch(admin, run, "spec: {limits: {activeTime: 1h30m0s}, ttlSecondsAfterFinished: 3600}")).To(Succeed())
	})

	It("shows a batch's item that was not done, does not retry it, and refuses new bounds", func() {
		b := createBatch("retries: 2, items: [{name: a}]")
		a := newAgent(unfinished("Audit a"))
		Expect(patch(admin, b, "spec: {limits: {tokens: 1000}}")).To(Succeed())
		Expect(a.Start(ctx, started)).To(Succeed())
		Expect(a.Finish(ctx, gatewayrpc.Finish{
			Phase: v1alpha1.RunFailed, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonNotDone, Message: "No."},
			Usage: v1alpha1.Usage{Turns: 2, Unanswered: 3}, Changes: &v1alpha1.Changes{Files: 7},
		})).To(Succeed())
		Eventually(current(b)).Should(havePhase(v1alpha1.RunFailed))
		Expect(allRuns()).To(HaveLen(1))
		Expect(kubectl("", "get", "agentruns")).To(MatchRegexp(`(?s)TURNS +CHANGED +UNANSWERED .*NotDone +2 +7 +3 `))
		Expect(kubectl("", "get", "agentbatches")).To(MatchRegexp(`(?s)FAILED +CHANGED +UNANSWERED .* 0 +1 +7 +3 .*1 item was not done`))

		for _, change := range []string{"limits: {tokens: 2000}", "retries: 3", "maxFailed: 0"} {
			Expect(patch(admin, b, "spec: {"+change+"}")).To(failWith("has ended", "batch rerun"))
		}
		Expect(patch(admin, b, "metadata: {labels: {seen: today}}")).To(Succeed())
	})

	It("shows what an Approval granted", func() {
		q := startRun("asking").ask()
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Eventually(kubectl).WithArguments("", "get", "approvals").Should(MatchRegexp(`(?s)GRANT .*Approved +alice +Once `))
	})
})
