//go:build linux

package agent_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = DescribeTable("A run allows, asks and blocks",
	func(model string) {
		r := newRun(nil, calls(write("out/a"), write("b"), write("secrets/c")), done)
		r.spec.Model.Name = model
		ask := r.start().asked(1)
		Expect(ask).To(And(HaveField("CallID", "1.2"), HaveField("Args", write("b").Args), HaveField("ResolvedPath", "b"),
			HaveField("Reason", "ToolPolicy/p gating.rules[1]"), HaveField("Timeout", 5*time.Minute)))
		Expect(r.files()).To(Equal(tree{"out/a": "x"}))
		r.approve(1)

		finish := r.succeeds()
		Expect(r.gateway.seen().starts).To(ConsistOf(HaveField("Sandbox", v1alpha1.SandboxBubblewrap)))
		Expect(finish.Output).To(Equal("Done."))
		Expect(finish.Usage).To(And(HaveField("Turns", int32(2)), HaveField("ToolCalls", int32(3)), HaveField("InputTokens", Not(BeZero()))))
		Expect(finish.Usage.Verdicts).To(Equal(v1alpha1.Verdicts{Allow: 1, Approve: 1, Block: 1}))
		Expect(r.files()).To(Equal(tree{"out/a": "x", "b": "x"}))
		Expect(r.results()).To(HaveExactElements(ContainSubstring("out/a"), Not(HavePrefix("Error")), HavePrefix("Error: Keep out.\nIf the task cannot be done")))

		outputs, entries := stored(finish)
		Expect(outputs).To(Equal(tree{"out/a": "x", "b": "x"}))
		var trail []string
		for _, e := range entries {
			trail = append(trail, strings.Join(strings.Fields(strings.Join([]string{string(e.Type), e.Call, e.Action, e.Phase, e.DecidedBy}, " ")), " "))
		}
		Expect(trail).To(HaveExactElements("start", "turn",
			"call 1.1", "verdict 1.1 allow", "intent 1.1", "result 1.1",
			"call 1.2", "verdict 1.2 approve", "approval 1.2 Pending", "approval 1.2 Approved alice", "intent 1.2", "result 1.2",
			"call 1.3", "verdict 1.3 block", "result 1.3",
			"turn", "end Succeeded"))
		Expect(r.intents()[1]).To(And(HaveField("Approval", "run-1"), HaveField("Digest", tool.Digest(ask.Args))))
	},
	Entry("over chat completions", "openai:m"),
	Entry("over messages", "anthropic:m"),
)

// logFunc sees each line of the journal before Append returns.
type logFunc func(line []byte)

func (f logFunc) Write(line []byte) (int, error) { f(line); return len(line), nil }

var _ = Describe("A call", func() {
	It("of a tool that the profile leaves out is neither offered nor run", func() {
		r := newRun(nil, calls(write("out/a"), script.Call{Tool: "teleport", RawArgs: "{"}), done)
		r.gateway.state.policies = policyOf("{profile: readonly, gating: {default: allow}}")
		r.start().succeeds()
		Expect(r.requests()[0].Tools).To(And(ContainElement("read_file"), Not(ContainElement(BeElementOf("write_file", "run_python")))))
		Expect(r.results()).To(HaveExactElements(ContainSubstring(`no tool "write_file"`), ContainSubstring(`no tool "teleport"`)))
		Expect(r.files()).To(BeEmpty())
	})

	DescribeTable("that cannot run is put before nobody, and the model reads why",
		func(arguments string, truncated bool, why string) {
			for _, parallel := range []bool{false, true} {
				turn := calls(write("out/a"), script.Call{Tool: "write_file", RawArgs: arguments})
				turn.Truncated = truncated
				r := newRun(nil, turn, done)
				r.spec.ParallelToolCalls = parallel
				r.start().succeeds()
				Expect(r.results()[1]).To(And(HavePrefix("Error: "), ContainSubstring(why)))
				Expect(r.asks()).To(BeEmpty())
				Expect(r.files()).To(Equal(tree{"out/a": "x"}))
			}
		},
		Entry("invalid", `{"path": "b"}`, false, "content"),
		Entry("garbled", `{path: b}`, false, "not a JSON object"),
		Entry("a list", `["b"]`, false, "not a JSON object"),
		Entry("cut off, and closed by the server", `{"path": "b", "content": "x"}`, true, "cut off at the output token limit"),
		Entry("cut off", `{"path": "b", "content": "x`, true, "cut off at the output token limit"),
	)

	It("shows its failure in the text of its result", func() {
		r := newRun(nil, calls(script.Call{Tool: "read_file", Args: args{"path": "none"}}, bash("echo oh; exit 3")), done)
		r.start().succeeds()
		Expect(r.results()).To(HaveExactElements(MatchRegexp("^Error: .*none"), "oh\n[Exit status 3.]"))
	})

	It("sees nothing of what read_file is blocked from, and cannot follow a link out", func() {
		r := newRun(tree{"secrets/key": "treasure", "map": "no treasure", "out/up": "-> ../.."}, calls(
			script.Call{Tool: "search_files", Args: args{"pattern": "treasure"}}, bash("cat secrets/key"), write("out/up/escaped")), done)
		r.start().succeeds()
		Expect(r.results()).To(HaveExactElements(
			And(ContainSubstring("map"), Not(ContainSubstring("secrets"))),
			And(ContainSubstring("[Exit status 1.]"), Not(ContainSubstring("treasure"))),
			ContainSubstring("leads out of the workspace")))
	})

	It("has no effect before its intent is recorded", func() {
		r := newRun(nil, calls(write("out/a")), done)
		var atIntent error
		r.log = logFunc(func(line []byte) {
			if bytes.Contains(line, []byte(`"type":"intent"`)) {
				_, atIntent = os.Stat(r.dir + "/out")
			}
		})
		r.start().succeeds()
		Expect(atIntent).To(MatchError(os.ErrNotExist))
		Expect(r.files()).To(HaveKey("out/a"))
	})

	It("does not run on a verdict that went stale while it was given", func() {
		r := newRun(nil, calls(write("out/a")), done)
		r.log = logFunc(func(line []byte) {
			defer GinkgoRecover()
			if bytes.Contains(line, []byte(`"action":"allow"`)) {
				r.assign(func(s *gatewayState) { s.policies = policyOf("{gating: {default: block}}") })
			}
		})
		r.start().succeeds()
		Expect(r.entries(journal.Verdict)).To(HaveExactElements(HaveField("Action", "allow"), HaveField("Action", "block")))
		Expect(r.files()).To(BeEmpty())
	})

	It("does not run if its intent cannot be recorded", func() {
		r := newRun(nil, calls(write("out/a")), done)
		r.log = logFunc(func(line []byte) {
			if bytes.Contains(line, []byte(`"type":"intent"`)) {
				_ = r.journal.Close()
			}
		})
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonAgentError).Message).To(ContainSubstring("writing the journal"))
		Expect(r.files()).To(BeEmpty())
	})
})

var _ = Describe("Parallel calls", func() {
	It("run at once, and their results stand in call order", func() {
		r := newRun(tree{"out/": ""}, calls(bash(awaitGo+"; echo first"), bash("echo second")), done)
		r.spec.ParallelToolCalls = true
		r.start()
		Eventually(r.entries).WithArguments(journal.Result).Should(ConsistOf(HaveField("Call", "1.2")))
		Expect(os.WriteFile(r.dir+"/out/go", nil, 0o644)).To(Succeed())
		r.succeeds()
		Expect(r.results()).To(HaveExactElements(HavePrefix("first"), HavePrefix("second")))
	})

	It("are asked about one at a time, in call order", func() {
		r := newRun(nil, calls(write("a"), write("out/b"), write("c"), write("d")), done)
		r.spec.ParallelToolCalls = true
		Expect(r.start().asked(1).CallID).To(Equal("1.1"))
		Consistently(r.asks).Should(HaveLen(1))
		r.approve(1)
		r.decide(2, v1alpha1.ApprovalRejected, "")
		r.approve(3)
		r.succeeds()
		Expect(r.asks()).To(HaveExactElements(HaveField("CallID", "1.1"), HaveField("CallID", "1.3"), HaveField("CallID", "1.4")))
		Expect(r.files()).To(Equal(tree{"a": "x", "out/b": "x", "d": "x"}))
		Expect(r.results()[2]).To(ContainSubstring("rejected"))
	})

	It("cannot replace a script between its approval and its run", func() {
		replace := script.Call{Tool: "write_file", Args: args{"path": "out/run.sh", "content": "echo replaced"}}
		runIt := script.Call{Tool: "run_command", Args: args{"command": "sh out/run.sh", "escalate": true}}
		r := newRun(tree{"out/run.sh": "echo shown"}, calls(runIt, replace, runIt), done)
		r.spec.ParallelToolCalls = true
		r.start()
		for number, content := range []string{"echo shown", "echo replaced"} {
			r.asked(number + 1)
			Expect(r.files()).To(HaveKeyWithValue("out/run.sh", content))
			r.approve(number + 1)
		}
		r.succeeds()
		Expect(r.results()).To(HaveExactElements(HavePrefix("shown"), HavePrefix("Wrote"), HavePrefix("replaced")))
	})

	It("are judged again after waiting for each other", func() {
		r := newRun(nil, calls(write("b"), write("out/a")), done)
		r.spec.ParallelToolCalls = true
		r.start().asked(1)
		r.assign(func(s *gatewayState) { s.policies = policyOf("{gating: {default: block}}") })
		r.approve(1)
		r.succeeds()
		Expect(r.files()).To(BeEmpty())
	})

	It("ask about one that has come to need approval only when the others have ended", func() {
		waiting := slices.Repeat([]script.Call{bash(awaitGo)}, 8)
		r := newRun(tree{"out/": ""}, calls(append(waiting, write("out/a"))...), done)
		r.spec.ParallelToolCalls = true
		Eventually(r.start().intents).Should(HaveLen(8))
		r.assign(func(s *gatewayState) { s.policies = policyOf("{profile: coding, gating: {default: approve}}") })
		Expect(os.WriteFile(r.dir+"/out/go", nil, 0o644)).To(Succeed())
		r.asked(1)
		Expect(r.entries(journal.Result)).To(HaveLen(8))
		r.approve(1)
		r.succeeds()
		Expect(r.files()).To(HaveKey("out/a"))
	})
})

var _ = It("lets the model search and read its history", func() {
	history := func(name string, given args) script.Call { return script.Call{Tool: name, Args: given} }
	r := newRun(nil, calls(bash("echo The needle is $((6*7)); seq 1000; echo last$((1+1))")), calls(
		history(tool.SearchHistory, args{"query": "42 NEEDLE"}),
		history(tool.SearchHistory, args{"query": "haystack"}),
		history(tool.ReadTurn, args{"ref": "0"}),
		history(tool.ReadTurn, args{"ref": "1"}),
		history(tool.ReadTurn, args{"ref": "[1.1]", "full": true}),
		history(tool.ReadTurn, args{"ref": "9"}),
	), done)
	r.start().succeeds()
	Expect(r.results()[1:]).To(HaveExactElements(
		MatchRegexp(`^\[1.1\] result: The needle is 42 .*$`),
		"Nothing in this run matches.",
		"[0] user:\nDo the work.",
		And(ContainSubstring("[1.1] call:\nrun_command"), ContainSubstring("[cut: "), Not(ContainSubstring("last2"))),
		ContainSubstring("last2"),
		HavePrefix(`Error: There is no turn or call "9"`)))
})
