package agent_test

import (
	"encoding/json"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

const asksButForKeys = "{profile: coding, permissions: {mode: default}, gating: {rules: [{tools: [write_file], inside: [keys], action: block}]}, sandbox: {hidden: [.env]}}"

func asking(files tree, turns ...script.Turn) *run {
	r := newRun(files, append(turns, done)...)
	r.gateway.state.policies = policyOf(asksButForKeys)
	return r.start()
}

func (r *run) approveWith(number int, scope v1alpha1.Scope, edit json.RawMessage) {
	GinkgoHelper()
	r.asked(number)
	r.gateway.update(func(s *gatewayState) {
		s.answers[number] = gatewayrpc.Answer{Name: approvalName(number), Phase: v1alpha1.ApprovalApproved, Scope: scope, EditedArguments: edit}
	})
}

var _ = Describe("An edit that got past admission", func() {
	DescribeTable("does not run", func(edit, why string) {
		r := asking(tree{}, calls(write("a")))
		r.approveWith(1, "", []byte(edit))
		r.succeeds()
		Expect(r.results()).To(ConsistOf(And(ContainSubstring(why), ContainSubstring("A person edited this call"))))
		Expect(r.intents()).To(BeEmpty())
	},
		Entry("if it is blocked", `{"path": "keys/a", "content": ""}`, "blocked"),
		Entry("if it is invalid", `{"path": "a"}`, "invalid arguments"),
	)

	It("is asked about again if its new path is a link", func() {
		r := asking(tree{}, calls(bash("ln -s target link")), calls(write("a")))
		r.approve(1)
		r.approveWith(2, "", []byte(`{"path": "link", "content": "x"}`))
		Expect(r.asked(3).ResolvedPath).To(Equal("target"))
	})
})

var _ = It("ends an approval for the run when a policy changes", func() {
	r := asking(tree{}, calls(write("a")), calls(write("b")), calls(bash("true")), calls(write("c")))
	r.approveWith(1, v1alpha1.ScopeRun, nil)
	Expect(r.asked(2).Tool).To(Equal("run_command"))
	Expect(r.files()).To(HaveKey("b"))
	r.assign(func(s *gatewayState) { s.policies = policyOf("{profile: coding}") })
	r.approve(2)
	Expect(r.asked(3).ResolvedPath).To(Equal("c"))
})

var _ = It("previews a write to a hidden file without its content", func() {
	preview := asking(tree{".env": "hidden-words\n"}, calls(write(".env"))).asked(1).Preview
	Expect(preview).NotTo(Or(BeEmpty(), ContainSubstring("hidden-words")))
})

var _ = It("asks again if the policy redefines a tool under its approval", func() {
	deploys := func(stage string) []json.RawMessage {
		return policyOf("{customTools: [{name: deploy, description: d, command: [cat], parameters: {type: object, properties: {to: {default: " + stage + "}}}}]}")
	}
	r := newRun(tree{}, calls(custom("deploy", nil)), done)
	r.gateway.state.policies = deploys("staging")
	r.start().asked(1)
	r.assign(func(s *gatewayState) { s.policies = deploys("production") })
	r.approve(1)
	Expect(r.asked(2).Args).To(HaveKeyWithValue("to", "production"))
	Expect(r.intents()).To(BeEmpty())
})

var _ = Describe("An approval for the run", func() {
	It("counts once if it comes with an edit", func() {
		r := asking(tree{}, calls(bash("rm -r data")), calls(bash("rm -r data")))
		r.approveWith(1, v1alpha1.ScopeRun, []byte(`{"command": "ls"}`))
		Expect(r.asked(2).Args).To(HaveKeyWithValue("command", "rm -r data"))
	})

	It("does not cover its own call once the file has changed", func() {
		r := asking(tree{"a": "old"}, calls(write("a")))
		r.asked(1)
		Expect(os.WriteFile(r.dir+"/a", []byte("other"), 0o600)).To(Succeed())
		r.approveWith(1, v1alpha1.ScopeRun, nil)
		Expect(r.asked(2).Preview).To(ContainSubstring("-other"))
	})

	It("no longer covers a parallel call that waited through a change of policy", func() {
		r := newRun(tree{}, calls(write("a")), calls(bash("true"), write("b")), done)
		r.gateway.state.policies, r.spec.ParallelToolCalls = policyOf(asksButForKeys), true
		r.start().approveWith(1, v1alpha1.ScopeRun, nil)
		r.asked(2)
		r.assign(func(s *gatewayState) { s.policies = policyOf("{profile: coding}") })
		r.approve(2)
		Expect(r.asked(3).ResolvedPath).To(Equal("b"))
	})
})

var _ = It("hands an approver what the model said with its call", func() {
	turn := calls(write("a"))
	turn.Say = "I will save the notes."
	Expect(asking(tree{}, turn).asked(1).ModelSaid).To(Equal(turn.Say))
})
