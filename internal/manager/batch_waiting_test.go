package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var _ = Describe("A batch whose runs wait for a person", func() {
	start := func(item string) *agent {
		GinkgoHelper()
		var run *v1alpha1.AgentRun
		Eventually(allRuns).Should(ContainElement(Satisfy(func(r v1alpha1.AgentRun) bool {
			run = &r
			return r.Labels[v1alpha1.ItemLabel] == item
		})))
		a := newAgent(run)
		Expect(a.Start(ctx, started)).To(Succeed())
		a.run = fetch(a.run)
		return a
	}
	beHeld := func() OmegaMatcher {
		return haveCondition(v1alpha1.ConditionFinished, metav1.ConditionFalse, v1alpha1.ReasonBatchBusy)
	}

	It("starts the next item, and tells the first of its decision only when there is room", func() {
		Expect(clientFor(managerConfig).Create(ctx, parse(`{apiVersion: gatehouse.dev/v1alpha1, kind: AgentBatch, metadata: {name: audit, namespace: `+namespace+
			`, annotations: {gatehouse.dev/origin: gatehouse.dev/schedule=nightly}}, spec: {parallelism: 1, items: [{name: a}, {name: b}], `+itemTemplate+`}}`))).To(Succeed())
		first := start("0")
		q := first.ask()
		Expect(q.approval.Labels).To(And(HaveKeyWithValue(v1alpha1.BatchLabel, "audit"), HaveKeyWithValue(v1alpha1.ItemLabel, "0"),
			HaveKeyWithValue(v1alpha1.ScheduleLabel, "nightly")))
		second := start("1")

		Expect(q.decide("bob", v1alpha1.DecisionApprove)).To(Succeed())
		Eventually(current(first.run)).Should(beHeld())
		answer := inBackground(func() gatewayrpc.Answer {
			answer, _ := first.Await(ctx, q.ref)
			return answer
		})
		Consistently(answer, "200ms").ShouldNot(Receive())
		Expect(second.Finish(ctx, succeeded(nil))).To(Succeed())
		Eventually(answer).Should(Receive(HaveField("Phase", v1alpha1.ApprovalApproved)))
		Eventually(current(first.run)).ShouldNot(beHeld())
	})

	It("gives a parked run its next pod only when there is room", func() {
		Expect(tryBatch(admin, "parallelism: 1, items: [{}, {}], template: {spec: {prompt: p, "+itemModel+", "+persistent+"}}")).To(Succeed())
		first := start("0")
		q := first.ask()
		second := start("1")
		first.leave(v1alpha1.ReasonParked)
		expectGone(first.pod)

		Expect(q.decide("bob", v1alpha1.DecisionApprove)).To(Succeed())
		Eventually(current(first.run)).Should(And(beHeld(), HaveField("Status.Attempts", int32(1))))
		Expect(second.Finish(ctx, succeeded(nil))).To(Succeed())
		Expect(first.successor().Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
	})
})
