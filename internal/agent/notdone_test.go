//go:build linux

package agent_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func reportNotDone(reason string) script.Call {
	return script.Call{Tool: tool.ReportNotDone, Args: args{"reason": reason}}
}

func (r *run) isNotDone() gatewayrpc.Finish {
	GinkgoHelper()
	return r.ends(v1alpha1.RunFailed, v1alpha1.ReasonNotDone)
}

func (r *run) goesUnanswered() gatewayrpc.Finish {
	GinkgoHelper()
	return r.ends(v1alpha1.RunFailed, v1alpha1.ReasonUnanswered)
}

func (r *run) unattended() *run {
	r.spec.Unattended = new(true)
	return r
}

var _ = Describe("A task that is not done", func() {
	It("fails the run in the model's words, after the turn's other calls, and keeps the outputs", func() {
		why := "No \x1b[2Jway.\n" + strings.Repeat("long ", 500) + "End."
		r := newRun(nil, calls(write("a")), calls(reportNotDone(why), write("out/half"))).unattended().start()
		finish := r.isNotDone()
		Expect(finish.Message).To(And(ContainSubstring(`not done: No \u001b[2Jway.`), Not(ContainSubstring("\n")), Not(ContainSubstring("End."))))
		Expect(finish.Output).To(And(HaveSuffix("End."), Not(ContainSubstring("\x1b"))))
		Expect(finish.Usage.Unanswered).To(BeEquivalentTo(1))
		files, _ := stored(finish)
		Expect(files).To(HaveKey(HaveSuffix("out/half")))
		Expect(r.requests()).To(HaveLen(2))
		Expect(r.requests()[0].System).To(ContainSubstring(tool.ReportNotDone))
	})

	DescribeTable("can be reported under any policy, and asks nobody", func(spec string) {
		r := newRun(nil, calls(reportNotDone("No.")))
		r.gateway.state.policies = policyOf(spec)
		r.start().isNotDone()
		Expect(r.requests()[0].Tools).To(ContainElement(tool.ReportNotDone))
		Expect(r.asks()).To(BeEmpty())
	},
		Entry(nil, "{}"),
		Entry(nil, "{profile: readonly}"),
		Entry(nil, "{profile: coding, gating: {default: block}}"),
		Entry(nil, "{gating: {default: approve}}"),
		Entry(nil, "{permissions: {allow: [read_file]}}"),
	)

	It("leaves a run without tools as it is, and a custom tool its name", func() {
		bare := newRun(nil, done)
		bare.gateway.state.policies = policyOf("{permissions: {allow: []}}")
		bare.start().succeeds()
		Expect(bare.requests()[0].Tools).To(BeEmpty())
		Expect(bare.requests()[0].System).NotTo(ContainSubstring(tool.ReportNotDone))

		custom := newRun(nil, calls(reportNotDone("No.")), done)
		custom.gateway.state.policies = policyOf("{gating: {default: allow}, customTools: [{name: report_not_done, description: d, command: [echo, mine]}]}")
		custom.start().succeeds()
		Expect(custom.results()).To(ConsistOf(ContainSubstring("mine")))
	})

	It("is held to neither the schema nor the verification", func() {
		r := newRun(nil, calls(reportNotDone("No.")))
		r.spec.OutputSchema, r.spec.Verify = &runtime.RawExtension{Raw: []byte(`{"type": "object"}`)}, &v1alpha1.Verify{Command: "true"}
		Expect(r.start().isNotDone().Result).To(BeNil())
		Expect(r.entries(journal.Verify)).To(BeEmpty())
	})

	It("needs a reason, and is sent back if written as text", func() {
		asText := script.Turn{Say: `{"name": "report_not_done", "arguments": {"reason": "No."}}`}
		r := newRun(nil, asText, calls(script.Call{Tool: tool.ReportNotDone}), calls(reportNotDone(" "))).start()
		Expect(r.isNotDone().Output).To(Equal("No reason was given."))
		Expect(r.results()).To(ConsistOf(ContainSubstring(`"reason" is missing`)))
	})

	It("is sent back if written as text, even if another pod got the reply", func() {
		asText := script.Turn{Say: `{"name": "report_not_done", "arguments": {"reason": "No."}}`}
		r := newRun(nil, asText, calls(reportNotDone("No."))).persistent(time.Hour)
		r.log = &crasher{r: r, n: 3}
		Eventually(r.start().returned).Should(BeClosed())
		Expect(r.entries(journal.Turn)).To(HaveLen(1))
		Expect(r.entries(journal.Notice)).To(BeEmpty())
		Expect(r.again().isNotDone().Output).To(Equal("No."))
	})

	It("ends in the same way, with the same count, wherever the agent dies", func() {
		for n := 2; ; n++ {
			r := newRun(nil, calls(write("a")), calls(reportNotDone("No."))).unattended().persistent(time.Hour)
			crash := &crasher{r: r, n: n}
			r.log = crash
			Eventually(r.start().returned).Should(BeClosed())
			if crash.n > 0 {
				Expect(n).To(BeNumerically(">", 6))
				return
			}
			finish := r.again().isNotDone()
			Expect([]any{finish.Output, int(finish.Usage.Unanswered), int(finish.Usage.Turns)}).To(HaveExactElements("No.", 1, 2))
		}
	})

	It("is the advice of each refusal, but not of a faulty call, and only silence counts as unanswered", func() {
		r := newRun(nil, calls(write("secrets/a"), write("a"), write("b"), script.Call{Tool: "write_file"}, write("out/c")), done).start()
		r.decide(1, v1alpha1.ApprovalRejected, "")
		r.decide(2, v1alpha1.ApprovalExpired, "")
		finish, advice := r.goesUnanswered(), ContainSubstring(tool.ReportNotDone)
		Expect(r.results()).To(HaveExactElements(advice, advice, advice, Not(advice), Not(advice)))
		Expect(finish.Usage.Unanswered).To(BeEquivalentTo(1))
		Expect(finish.Message).To(ContainSubstring(`did not write "b", and 1 call did not run, as nobody answered.`))
	})

	It("fails a run that wrote its report, but none of the files that nobody answered for", func() {
		finish := newRun(nil, calls(write("a"), write("./a"), write("out/report.md")), done).unattended().start().goesUnanswered()
		Expect(finish.Message).To(ContainSubstring(`did not write "a", and 2 calls`))
		files, _ := stored(finish)
		Expect(files).To(HaveKey("out/report.md"))
	})

	It("is not assumed of a run that wrote the file at its second try", func() {
		r := newRun(nil, calls(write("/workspace/a")), calls(write("a")), done).start()
		r.decide(1, v1alpha1.ApprovalExpired, "")
		r.decide(2, v1alpha1.ApprovalApproved, "")
		r.succeeds()
	})

	Context("when a command goes unanswered, and the run writes its report", func() {
		trying := func(command string, later ...script.Call) *run {
			r := newRun(tree{"a.py": "old\n"}, calls(bash(command)), calls(append(later, write("out/report.md"))...), done)
			r.gateway.state.policies = policyOf("{profile: coding, gating: {default: allow, rules: [{tools: [run_command], action: approve}]}}")
			return r
		}

		DescribeTable("fails the run if the command was an edit", func(command, named string, later ...script.Call) {
			Expect(trying(command, later...).unattended().start().goesUnanswered().Message).To(MatchRegexp(`did not make the edit of ".*` + named))
		},
			Entry(nil, "sed -i s/old/new/ a.py && pytest", "sed -i"),
			Entry(nil, "find . -name '*.py' | xargs sed -i s/old/new/", "sed -i"),
			Entry(nil, "git apply out/fix.patch", "git apply", write("out/fix.patch")),
			Entry(nil, "cat >b.py <<EOF\nnew\nEOF\npytest", "b.py"),
			Entry(nil, "echo new | tee -a a.py", "tee"),
			Entry(nil, "rm a.py", "rm a.py"),
		)

		DescribeTable("is not assumed if the command was needless", func(command string, later ...script.Call) {
			Expect(trying(command, later...).unattended().start().succeeds().Message).To(HaveSuffix("1 call did not run, as nobody answered."))
		},
			Entry(nil, "make lint"),
			Entry(nil, "rm -rf build; make lint >lint.log; pytest | tee test.log"),
			Entry(nil, "echo fine >/workspace/out/report.md"),
			Entry(nil, "git apply fix.patch", write("a.py")),
			Entry(nil, "git apply <<EOF\n--- /dev/null\n+++ b/b.py\n@@ -0,0 +1 @@\n+x\nEOF", write("b.py")),
		)

		It("is not assumed if the edit ran at its second try, and found nothing to change", func() {
			const command = "sed -i s/a/b/ /dev/null; true"
			r := trying(command, bash(command)).start()
			r.decide(1, v1alpha1.ApprovalExpired, "")
			r.approve(2)
			r.succeeds()
		})
	})

	It("fails a run whose model answers all the same, even if the verification passes, and keeps the answer", func() {
		r := newRun(nil, calls(write("a"), write("b")), done).unattended()
		r.spec.Verify = &v1alpha1.Verify{Command: "true"}
		finish := r.start().goesUnanswered()
		Expect(finish.Message).To(And(ContainSubstring("2 calls did not run"), ContainSubstring("unattended: false")))
		Expect(finish.Output).To(Equal("Done."))
		_, entries := stored(finish)
		Expect(entries[len(entries)-1]).To(And(HaveField("Type", journal.End), HaveField("Reason", v1alpha1.ReasonUnanswered)))
	})
})

var _ = DescribeTable("The journal has the scope that an approval counted for", func(command, edit string, scope v1alpha1.Scope, why string) {
	r := asking(tree{}, calls(bash(command)))
	var edited []byte
	if edit != "" {
		edited = []byte(edit)
	}
	r.approveWith(1, v1alpha1.ScopeRun, edited)
	r.succeeds()
	Expect(r.entries(journal.Approval)).To(ContainElement(And(
		HaveField("Phase", "Approved"), HaveField("Scope", string(scope)), HaveField("Reason", MatchRegexp(why)))))
},
	Entry("the run", "mkdir a", "", v1alpha1.ScopeRun, "^$"),
	Entry("once for an edit", "mkdir a", `{"command": "mkdir b"}`, v1alpha1.ScopeOnce, "edited call"),
	Entry("the run, for the same code", "python3 -c 1", "", v1alpha1.ScopeRun, "^$"),
)
