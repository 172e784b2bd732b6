package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("A run under the secure-assistant policy", func() {
	DescribeTable("writes under out/, asks before writing elsewhere, and is refused an unlisted tool", func(provider string) {
		r := newRun(write("out/a.txt", "free"), write("notes.txt", "asked"), shell("touch out/b.txt"))
		r.with(func(s *v1alpha1.AgentRunSpec) {
			s.Prompt, s.Instructions = "Costs $$5 in $("+apiKeyVariable+").", "Be brief."
			s.Model.Name, s.Model.Temperature, s.Model.MaxOutputTokens = provider+":"+r.name, new(0.0), 321
		}).start()

		approval := r.asks()
		Expect(approval.Spec.Request.Arguments.Raw).To(MatchJSON(`{"path": "notes.txt", "content": "asked"}`))
		Expect(approval.Spec.Request.Reason).To(Equal("ToolPolicy/secure-assistant gating.rules[3]"))
		Expect(kubectl("exec", r.pod(), "-c", "toolbox", "--", "ls", "/workspace")).To(Equal("out\n"))
		Expect(kubectl("logs", r.pod())).To(And(ContainSubstring(`"type":"verdict"`), Not(ContainSubstring(apiKey))))
		approve(approval)

		status := r.succeeds().get().Status
		Expect(status.Output).To(Equal("done"))
		Expect(status.Sandbox).To(Equal(v1alpha1.SandboxBubblewrap))
		Expect(status.Usage).To(And(HaveField("Turns", int32(4)), HaveField("ToolCalls", int32(3)), HaveField("InputTokens", BeNumerically(">", 0))))
		Expect(r.files()).To(Equal(map[string]string{"out/a.txt": "free", "notes.txt": "asked"}))
		Expect(r.results()[2]).To(ContainSubstring("blocked"))
		Expect(r.journal()).To(ContainElement(And(
			HaveField("Type", journal.Approval), HaveField("Phase", "Approved"), HaveField("DecidedBy", Not(BeEmpty())))))

		first := r.requests()[0]
		Expect(first.Messages[0].Text).To(Equal("Costs $$5 in $(" + apiKeyVariable + ")."))
		Expect(first.System).To(HavePrefix("Be brief."))
		Expect(first.Temperature).To(HaveValue(BeZero()))
		Expect(first.MaxTokens).To(BeEquivalentTo(321))
		Expect(first.Tools).To(And(ContainElement("run_python"), Not(ContainElement("run_command"))))

		Eventually(pods).Should(BeEmpty())
		Expect(kubectl("events", "--for", "agentrun/"+r.name)).To(And(ContainSubstring("AwaitingApproval"), ContainSubstring("Completed")))
	},
		Entry("over chat completions", "openai"),
		Entry("over messages", "anthropic"),
	)

	It("does not run a call that is rejected or whose Approval is deleted, and the model reads why", func() {
		r := newRun(write("a.txt", "x"), write("b.txt", "x")).start()
		rejected := r.asks()
		decide(rejected, `{"decision":"reject","comment":"Use out/ instead."}`)
		Expect(refusal("", "patch", "approval", rejected.Name, "--type", "merge", "-p", `{"spec":{"decision":"approve"}}`)).
			To(ContainSubstring("already decided"))
		kubectl("delete", "approval", r.asks().Name)

		Expect(r.succeeds().files()).To(BeEmpty())
		Expect(r.results()).To(HaveExactElements(
			And(ContainSubstring("rejected"), ContainSubstring("Use out/ instead.")), ContainSubstring("deleted")))
	})

	It("does not run a call whose Approval expires", func() {
		r := newRun(write("a.txt", "x")).under(`{approvals: {timeout: 1s}}`).start().ends(v1alpha1.RunFailed, v1alpha1.ReasonUnanswered)
		Expect(r.files()).To(BeEmpty())
		Expect(r.results()).To(ConsistOf(ContainSubstring("expired")))
		Expect(kubectl("get", "approvals")).To(ContainSubstring("Expired"))
	})

	It("asks nobody when it is unattended", func() {
		r := newRun(write("a.txt", "x"), write("out/b.txt", "y")).with(func(s *v1alpha1.AgentRunSpec) { s.Unattended = new(true) })
		r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonUnanswered)
		Expect(r.files()).To(Equal(map[string]string{"out/b.txt": "y"}))
		Expect(r.results()[0]).To(ContainSubstring("unattended"))
		Expect(kubectl("get", "approvals", "-o", "name")).To(BeEmpty())
	})

	It("asks in call order when the calls run in parallel", func() {
		r := newRun(write("first", "1")).with(func(s *v1alpha1.AgentRunSpec) { s.ParallelToolCalls = true })
		r.script.Turns[0].Calls = append(r.script.Turns[0].Calls, write("out/second", "2"), write("third", "3"))
		r.start()
		for _, path := range []string{"first", "third"} {
			approval := r.asks()
			Expect(approval.Spec.Request.ResolvedPath).To(Equal(path))
			approve(approval)
		}
		Expect(r.succeeds().files()).To(HaveLen(3))
	})

	It("lets a process write elsewhere once a person has approved its escalation", func() {
		const code = `open("elsewhere.txt", "w").write("x")`
		r := newRun(python(code), call("run_python", args{"code": code, "escalate": true})).start()
		approve(r.asks())
		Expect(r.succeeds().files()).To(HaveKey("elsewhere.txt"))
		Expect(r.results()[0]).To(And(ContainSubstring("Read-only file system"), ContainSubstring("escalate: true")))
	})

	It("judges an approved call once more, under the policy as it is by then", func() {
		r := newRun(write("a.txt", "x")).under(`{}`).start()
		approval := r.asks()
		kubectl("delete", "toolpolicy", r.name)
		r.stalls(v1alpha1.ReasonPolicyNotFound, r.name)
		approve(approval)
		applyPolicy(r.name, `{gating: {default: block}}`)
		Expect(r.succeeds().files()).To(BeEmpty())
		Expect(r.results()).To(ConsistOf(ContainSubstring("blocked")))
	})
})

var _ = DescribeTable("kubectl apply refuses bad input, with the field and the fix",
	func(manifest func() string, field, fix string) {
		Expect(refusal(manifest(), "apply", "-f", "-")).To(And(ContainSubstring(field), ContainSubstring(fix)))
	},
	Entry("a run", func() string {
		return newRun().withFiles(map[string]string{"../a": "x"}).manifest()
	}, "spec.workspace.files[../a]", "within the workspace"),
	Entry("a policy", func() string {
		return policyManifest("typo", `{gating: {rules: [{tools: [write_file], action: allow, insdie: [out]}]}}`)
	}, "spec.gating.rules[0].insdie", `did you mean "inside"?`),
)
