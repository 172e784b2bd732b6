package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("An Approval cites its rule by name, and the journal says what a candidate would have done", func() {
	applyPolicy("next", `{enforcement: Audit, gating: {rules: [{name: no-ci-edits, categories: [write], inside: [ci], action: block}]}}`)
	r := newRun(write("ci/a", "x")).under(`{gating: {rules: [{name: ci-edits, categories: [write], inside: [ci], action: approve}]}}`).start()

	approval := r.asks()
	Expect(approval.Spec.Request.Reason).To(HaveSuffix("gating.rules[ci-edits]"))
	approve(approval)

	Expect(r.succeeds().files()).To(HaveKeyWithValue("ci/a", "x"))
	Expect(r.journal()).To(ContainElement(HaveField("Audit", ConsistOf("would be block: ToolPolicy/next gating.rules[no-ci-edits]"))))
	Expect(r.get().Status.VerdictsByRule).To(ConsistOf(
		And(HaveField("Rule", "ci-edits"), HaveField("Verdicts", v1alpha1.Verdicts{Approve: 1})),
		v1alpha1.RuleVerdicts{Policy: "ToolPolicy/next", Rule: "no-ci-edits", Audit: true, Verdicts: v1alpha1.Verdicts{Block: 1}},
	))
})
