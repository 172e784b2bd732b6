package agent_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("After a rule is inserted above, an approval for the run", func() {
	const inserted = "{tools: [write_file], inside: [ci], action: approve}, "
	// afterInsertion approves a write to docs for the run, and inserts the rule while another question is open.
	afterInsertion := func(rule string) *run {
		r := newRun(tree{}, calls(write("docs/a")), calls(write("pause")), calls(write("docs/b")), calls(write("ci/a")), done)
		r.gateway.state.policies = policyOf("{gating: {rules: [" + rule + "]}}")
		r.start().approveWith(1, v1alpha1.ScopeRun, nil)
		r.asked(2)
		r.assign(func(s *gatewayState) { s.policies = policyOf("{gating: {rules: [" + inserted + rule + "]}}") })
		r.approveWith(2, v1alpha1.ScopeRun, nil)
		return r
	}

	It("covers the same named rule, and no other", func() {
		r := afterInsertion("{name: docs, tools: [write_file], inside: [docs], action: approve}")
		Expect(r.asked(3).ResolvedPath).To(Equal("ci/a"))
		Expect(r.files()).To(HaveKey("docs/b"))
	})

	It("covers neither an unnamed rule nor the one that took its index", func() {
		r := afterInsertion("{tools: [write_file], inside: [docs], action: approve}")
		Expect(r.asked(3).ResolvedPath).To(Equal("docs/b"))
		r.approve(3)
		Expect(r.asked(4).ResolvedPath).To(Equal("ci/a"))
	})
})

var _ = It("journals and counts what a candidate would do, and goes on when candidates change or are invalid", func() {
	r := newRun(tree{}, calls(write("docs/a")), calls(write("docs/b")), calls(bash("rm a")), done)
	r.gateway.state.policies = policyOf("{gating: {rules: [{tools: [write_file], inside: [docs], action: approve}]}}")
	r.start().asked(1)
	r.assign(func(s *gatewayState) {
		s.candidates = slices.Concat(policyOf("{enforcement: Audit, gatng: {}}"), policyOf(`{enforcement: Audit, profile: coding,
			gating: {rules: [{name: no-docs, tools: [write_file], inside: [docs], action: block}]},
			commands: {default: block, rules: [{name: rm, commands: [rm], action: allow}]}}`))
	})
	r.approveWith(1, v1alpha1.ScopeRun, nil)

	Expect(r.succeeds().VerdictsByRule).To(ConsistOf(
		v1alpha1.RuleVerdicts{Policy: "ToolPolicy/p", Verdicts: v1alpha1.Verdicts{Approve: 2, Block: 1}},
		v1alpha1.RuleVerdicts{Policy: "ToolPolicy/p", Rule: "no-docs", Audit: true, Verdicts: v1alpha1.Verdicts{Block: 1}},
		v1alpha1.RuleVerdicts{Policy: "ToolPolicy/p", Rule: "rm", Audit: true, Verdicts: v1alpha1.Verdicts{Allow: 1}},
	))
	Expect(r.files()).To(HaveKey("docs/b"))
	Expect(r.entries(journal.Verdict)).To(ContainElement(HaveField("Audit", ConsistOf("would be block: ToolPolicy/p gating.rules[no-docs]"))))
})

var _ = It("keeps an approval for the run when a guardrail in Audit is created", func() {
	r := newRun(tree{}, calls(write("docs/a")), calls(write("pause")), calls(write("docs/b")), done)
	r.gateway.state.policies = policyOf("{gating: {rules: [{tools: [write_file], inside: [docs], action: approve}]}}")
	r.start().approveWith(1, v1alpha1.ScopeRun, nil)
	r.asked(2)
	r.assign(func(s *gatewayState) {
		s.policies = append(slices.Clone(s.policies), []byte(`{"kind": "ClusterToolPolicy", "metadata": {"name": "c"}, "spec": {"enforcement": "Audit"}}`))
	})
	r.approve(2)
	r.succeeds()
	Expect(r.files()).To(HaveKey("docs/b"))
})
