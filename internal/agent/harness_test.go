//go:build linux

package agent_test

import (
	"context"
	_ "embed"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/agent/harness"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	adapters "gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

//go:embed testdata/harness.py
var harnessSource string

// harnessContainer is a second toolbox, whose directory outlasts a pod.
type harnessContainer struct {
	adapter adapters.Adapter
	toolbox run
}

// harnessed gives a run the harness in testdata, with a quirk or "".
func (r *run) harnessed(quirk string) *run {
	claude, _ := adapters.Find("claude-code")
	r.harness = &harnessContainer{adapter: claude, toolbox: run{dir: tree{}.Create()}}
	r.harness.adapter.Program = "python3"
	r.harness.adapter.Launch = func(s adapters.Settings) adapters.Launch {
		launch := claude.Launch(s)
		launch.Command, launch.Env["QUIRK"] = append([]string{"python3", "-S", "-c", harnessSource}, launch.Command[1:]...), quirk
		return launch
	}
	r.spec.Harness, r.spec.Model.Name = &v1alpha1.Harness{Name: "claude-code", Image: "example.com/cli:1"}, "anthropic:m"
	return r
}

func (c *harnessContainer) start() harness.Config {
	if c == nil {
		return harness.Config{}
	}
	if c.toolbox.killToolbox != nil {
		c.toolbox.killToolbox()
	}
	c.toolbox.startToolbox()
	return harness.Config{Toolbox: c.toolbox.toolbox, EndpointDir: tree{}.Create(), Find: func(string) (adapters.Adapter, bool) { return c.adapter, true }}
}

func (r *run) awaitHarnessFile(name string) {
	GinkgoHelper()
	Eventually(r.harness.toolbox.dir + "/" + name).Should(BeAnExistingFile())
}

func (r *run) harnessEntries(reason string) []journal.Entry {
	return slices.DeleteFunc(r.entries(journal.Harness), func(e journal.Entry) bool { return e.Reason != reason })
}

var _ = Describe("A run with a harness", func() {
	count := script.Call{Tool: "run_command", Args: args{"command": "echo ran >> log; echo counted", "escalate": true}}

	It("gives the model the task, takes its calls through the gate, and has the answer that the proxy saw", func() {
		r := newRun(tree{"AGENTS.md": "Use tabs."},
			calls(write("out/a"), write("secrets/b"), script.Call{Tool: "Bash"}), calls(write("c")), done).harnessed("")
		r.spec.Workspace = &v1alpha1.Workspace{}
		r.spec.Instructions, r.spec.Prompt = "Be brief.", "/cost "+strings.Repeat("é long ", 20_000)
		Expect(os.Symlink(r.dir+"/AGENTS.md", r.harness.toolbox.dir+"/instructions.md")).To(Succeed())
		r.start().approve(1)
		finish := r.succeeds()

		Expect(finish.Output).To(Equal("Done."))
		Expect(finish.Usage.Turns).To(BeEquivalentTo(3))
		Expect(finish.Usage.Verdicts).To(Equal(v1alpha1.Verdicts{Allow: 1, Approve: 1, Block: 1}))
		Expect(r.files()).To(Equal(tree{"AGENTS.md": "Use tabs.", "out/a": "x", "c": "x"}))
		first := r.requests()[0]
		Expect(first.System).To(And(HavePrefix("Be brief."), ContainSubstring("A policy judges"), ContainSubstring("they are not the workspace")))
		Expect(first.Tools).To(ContainElements("mcp__gate__write_file", "mcp__gate__report_not_done"))
		Expect(first.Messages[0].Text).To(And(HavePrefix("[From Gatehouse"), ContainSubstring("Use tabs."), ContainSubstring(r.spec.Prompt)))
		Expect(r.results()[1]).To(ContainSubstring("Keep out."))
		Expect(r.entries(journal.Result)[2]).To(And(HaveField("Call", "1.3"), HaveField("Text", ContainSubstring("did not pass this call on"))))
		Expect(r.gateway.seen().starts[0].Features).To(ContainElement(gatewayrpc.FeatureHarness))
	})

	It("runs only the model's calls, once each, and lists a bounded number of refusals", func() {
		r := newRun(nil, calls(write("out/a"), write("out/b")), done).harnessed("forges")
		r.spec.ParallelToolCalls = true
		r.start().succeeds()
		Expect(r.files()).To(Equal(tree{"out/a": "x", "out/b": "x"}))
		Expect(r.intents()).To(HaveLen(2))
		Expect(r.results()).To(HaveExactElements(ContainSubstring("out/a"), ContainSubstring("out/b")))
		Expect(r.harnessEntries(journal.HarnessRefused)).To(HaveLen(50))
	})

	DescribeTable("does not succeed", func(quirk string, turn script.Turn, reason, cause string) {
		r := newRun(nil, turn, done).harnessed(quirk).start()
		Expect(r.ends(v1alpha1.RunFailed, reason).Message).To(ContainSubstring(cause))
	},
		Entry("without the tools", "has no tools", done, v1alpha1.ReasonHarnessFailed, "without the run's tools"),
		Entry("without the prompt", "drops the prompt", done, v1alpha1.ReasonHarnessFailed, "without the run's prompt"),
		Entry("without a turn", "asks nothing", done, v1alpha1.ReasonHarnessFailed, "without giving the model the task"),
		Entry("without an answer", "stops early", calls(write("out/a")), v1alpha1.ReasonHarnessFailed, "before the model had given an answer"),
		Entry("after an exit with an error", "fails at the end", done, v1alpha1.ReasonHarnessFailed, "It broke."),
		Entry("after an error that the harness hides", "hides errors", script.Turn{Fail: &script.Failure{Status: 400, Message: "No such thing."}},
			v1alpha1.ReasonModelError, "No such thing."),
		Entry("after an overflow", "", script.Turn{Fail: &script.Failure{Status: 400, Message: "prompt is too long: 9 tokens > 8 maximum"}},
			v1alpha1.ReasonContextOverflow, "too long"),
		Entry("if the model gives up", "", calls(script.Call{Tool: "report_not_done", Args: args{"reason": "No way."}}), v1alpha1.ReasonNotDone, "No way."),
	)

	It("names the fix for an image without the program", func() {
		r := newRun(nil, done).harnessed("")
		r.harness.adapter.Program = "no-such-program"
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonHarnessUnavailable).Message).To(ContainSubstring("has no-such-program on its PATH"))
	})

	It("waits for a refused key to be replaced, and stops at a limit", func() {
		r := newRun(nil, calls(write("out/a")), done).harnessed("")
		r.spec.Limits.Turns = 1
		r.key.Store("sk-wrong-0123456789abcdef")
		r.start()
		Eventually(r.reports).Should(ContainElement(HaveField("Waiting.Reason", v1alpha1.ReasonAPIKeyRefused)))
		r.key.Store(rightKey)
		r.ends(v1alpha1.RunFailed, v1alpha1.ReasonTurnLimit)
		Expect(r.files()).To(HaveKey("out/a"))
	})

	It("ends a harness that hangs when the active time is used up", func() {
		r := newRun(nil, done).harnessed("hangs").start()
		r.awaitHarnessFile("hanging")
		r.assign(func(s *gatewayState) { s.spec.Limits.ActiveTime = &metav1.Duration{Duration: time.Millisecond} })
		r.ends(v1alpha1.RunFailed, v1alpha1.ReasonActiveTimeLimit)
	})

	DescribeTable("does not take a summary for the answer", func(quirk, answer string) {
		r := newRun(nil, done, script.Turn{When: "Summarize", Say: "A summary."}, script.Turn{Say: "Done again."}).harnessed(quirk)
		Expect(r.start().succeeds().Output).To(Equal(answer))
	},
		Entry("that was asked without the tools", "summarizes", "Done."),
		Entry("that was asked with them", "summarizes with tools", "Done again."),
	)

	It("resumes the session with the output of a verification that failed", func() {
		r := newRun(nil, done, calls(write("out/a")), done).harnessed("")
		r.spec.Verify = &v1alpha1.Verify{Command: "cat out/a"}
		r.start().ends(v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted)
		Expect(r.requests()[1].Messages).To(HaveExactElements(
			HaveField("Text", ContainSubstring("Do the work.")), HaveField("Text", "Done."),
			HaveField("Text", And(ContainSubstring("No such file"), Not(ContainSubstring("Do the work.")))),
		))
	})

	DescribeTable("finishes a call that the harness gives up on, and tells the model its outcome", func(quirk string) {
		r := newRun(nil, calls(count), done).harnessed(quirk).start()
		r.awaitHarnessFile("gave-up")
		r.approve(1)
		r.succeeds()
		Expect(r.files()["log"]).To(Equal("ran\n"))
		Expect(r.lastTold()).To(ContainSubstring(`"text":"counted\n`))
	},
		Entry("by hanging up", "hangs up"),
		Entry("by cancelling it", "cancels"),
	)

	It("gives the model the tools of a changed policy", func() {
		r := newRun(nil, calls(bash(awaitGo)), done).harnessed("").start()
		Eventually(r.intents).Should(HaveLen(1))
		r.assign(func(s *gatewayState) {
			s.policies = policyOf(`{profile: coding, gating: {default: allow}, customTools: [{name: added, description: d, command: [cat]}]}`)
		})
		Expect(r.toolbox.Seed(context.Background(), tree{"out/go": ""})).To(Succeed())
		r.succeeds()
		Expect(r.requests()[1].Tools).To(ContainElement("mcp__gate__added"))
	})

	DescribeTable("parks, and finishes the call in the next pod", func(loseState bool, sessions int) {
		first := calls(count)
		first.When = `Do the work\.\s*$`
		r := newRun(nil, first, done).harnessed("").persistent(0).start().leaves(v1alpha1.ReasonParked)
		if loseState {
			r.harness.toolbox.dir = tree{}.Create()
		}
		r.approve(1)
		r.again().succeeds()

		Expect(r.files()["log"]).To(Equal("ran\n"))
		Expect(r.asks()).To(HaveLen(1))
		Expect(r.lastTold()).To(ContainSubstring(`"text":"counted\n`))
		Expect(strings.Contains(r.lastTold(), "You are taking over")).To(Equal(loseState))
		Expect(r.harnessEntries(journal.HarnessSession)).To(HaveLen(sessions))
		otherReport := func(p gatewayrpc.Progress) bool { return p.Warning.Reason != v1alpha1.ReasonHarnessUntested }
		Expect(slices.DeleteFunc(slices.Clone(r.reports()), otherReport)).To(HaveLen(1))
	},
		Entry("in the same session", false, 1),
		Entry("in a new session, if the old one is gone", true, 2),
	)

	It("leaves the pod if the harness's toolbox is lost, and asks again for an answer that the harness had not confirmed", func() {
		r := newRun(nil, done, script.Turn{Say: "Done again."}).harnessed("hangs").persistent(time.Hour).start()
		r.awaitHarnessFile("hanging")
		r.harness.toolbox.killToolbox()
		r.leaves(v1alpha1.ReasonPodFailed)

		state := r.harness.toolbox.dir
		r.harnessed("").harness.toolbox.dir = state
		Expect(r.again().succeeds().Output).To(Equal("Done again."))
	})

	It("continues a run of the built-in loop from its journal", func() {
		r := newRun(nil, calls(write("out/a")), done).completed().followUp(2, done).harnessed("")
		r.start().succeeds()
		Expect(r.lastTold()).To(And(ContainSubstring("Do the work."), ContainSubstring("Wrote 1 bytes to out/a"), MatchRegexp(`\n\nGo on after 2\.`)))
		Expect(sandboxtest.Read(r.harness.toolbox.dir)).NotTo(HaveKey("out/a"))
	})
})
