package manager_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var _ = Describe("With approvals.required", func() {
	afterDana := func(ask *gatewayrpc.Ask) { ask.Required, ask.ApprovedBy = 2, []string{"dana"} }

	It("the first person is told that the call still waits", func() {
		q := startRun("first").ask(func(ask *gatewayrpc.Ask) { ask.Required = 2 })
		Expect(kubectl("", "patch", "approval", q.approval.Name, "--type=merge", "-p", `{"spec":{"decision":"approve"}}`)).
			To(ContainSubstring("approval 1 of 2"))
	})

	It("a person who has approved can only reject", func() {
		q := startRun("twice").ask(afterDana)
		Expect(q.decide("dana", v1alpha1.DecisionApprove)).To(failWith("dana has already approved"))
		Expect(q.decide("dana", v1alpha1.DecisionReject)).To(Succeed())
	})

	It("nobody approves twice, even without the webhooks", func() {
		q := startRun("twice").ask(afterDana)
		removeWebhooks()
		Expect(patch(as("dana"), q.approval, "spec: {decision: approve, decidedBy: dana}")).To(failWith("already approved"))
		Expect(patch(as("eve"), q.approval, "spec: {decision: approve, decidedBy: eve}")).To(Succeed())
	})

	It("nobody is asked if too few people may approve", func() {
		_, err := startCarlsRun().Ask(ctx, gatewayrpc.Ask{
			Number: 1, Nonce: "n", Args: map[string]any{}, Timeout: time.Hour,
			Required: 2, NoSelfApproval: true, Approvers: &v1alpha1.Approvers{Users: []string{"carl", "dana"}},
		})
		Expect(err).To(beRefusedWith(gatewayrpc.StatusRefused, "only 1 of"))
	})

	It("lowering the number is widening", func() {
		policy := parse(policyYAML("two", "approvals: {required: 2}"))
		Expect(admin.Create(ctx, policy)).To(Succeed())
		Expect(patch(admin, policy, "spec: {approvals: {required: 1}}")).To(failWith("spec.approvals.required", v1alpha1.WidenAnnotation))
	})
})
