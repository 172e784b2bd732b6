package policy_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy"
)

var _ = Describe("A ToolPolicy in Audit", func() {
	DescribeTable("is noted where its verdict under the guardrails differs", func(call policy.Call, want ...string) {
		next := load(`{enforcement: Audit, profile: coding, gating: {default: allow, rules: [{name: no-ci, tools: [write_file], inside: [ci], action: block}]}}`)
		g := gate(rules("{tools: [write_file], inside: [docs, keys, prod], action: block}"),
			rules("{tools: [write_file], inside: [keys], action: block}, {tools: [write_file], inside: [prod], action: approve}"),
		).WithCandidates([]*policy.Policy{next})
		v, candidate := g.Judge(call), g.Candidates()[0]
		v.NoteCandidate(candidate, candidate.Judge(call))
		Expect(v.Audit).To(ConsistOf(want))
	},
		Entry("stricter", on("write_file", "ci/a"), "would be block: ToolPolicy/p gating.rules[no-ci]"),
		Entry("looser", on("write_file", "docs/a"), "would be allow: ToolPolicy/p gating.default"),
		Entry("as far as a guardrail lets it", on("write_file", "prod/a"), "would be approve: ToolPolicy/p with ClusterToolPolicy/c gating.rules[1]"),
		Entry("for a tool that only it has", run("ls"), "would be allow: ToolPolicy/p gating.default"),
		Entry("not where a guardrail blocks either way", on("write_file", "keys/a")),
		Entry("not where they agree", on("write_file", "a")),
	)

	It("changes nothing of the gate", func() {
		plain := gate("{}")
		g := plain.WithCandidates([]*policy.Policy{load(`{enforcement: Audit, profile: full, permissions: {mode: permissive},
			sandbox: {hidden: [.env]}, mcpServers: [{name: index, command: [index]}]}`)})
		Expect(g.Tools()).To(HaveLen(len(plain.Tools())))
		Expect(g.Servers()).To(BeEmpty())
		Expect(g.Hidden()).To(BeEmpty())
		Expect(g.Judge(on("write_file", "a"))).To(Equal(plain.Judge(on("write_file", "a"))))
	})

	It("is never a run's own policy", func() {
		Expect(policy.LoadGate([]json.RawMessage{object("{enforcement: Audit}")}, false)).Error().To(MatchError(ContainSubstring("is in Audit")))
	})

	It("is held to its own tests", func() {
		load("{enforcement: Audit, permissions: {mode: permissive}, tests: [{tool: write_file, args: {path: a}, expect: allow}]}")
	})

	DescribeTable("does not load", func(spec, field, detail string) {
		_, errs := policy.Load(object(spec))
		Expect(errs).To(ContainElement(And(HaveField("Field", field), HaveField("Detail", ContainSubstring(detail)))))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "{enforcement: audit}", "spec.enforcement", `did you mean "Audit"?`),
		Entry(nil, "{candidateFor: {name: coding}}", "spec.candidateFor", "set enforcement: Audit"),
		Entry(nil, "{enforcement: Audit, candidateFor: {}}", "spec.candidateFor.name", "must be the name of a ToolPolicy"),
		Entry(nil, "{enforcement: Audit, candidateFor: {name: p}}", "spec.candidateFor.name", "own name"),
	)
})
