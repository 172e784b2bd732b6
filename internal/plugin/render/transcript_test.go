package render

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var _ = Describe("a transcript", func() {
	DescribeTable("shows a run's pull request, or why there is none", func(phase v1alpha1.RunPhase, pr *v1alpha1.PullRequestStatus, want string) {
		run := &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{Phase: phase}}
		Expect(transcript.PullRequest(run)).To(BeEmpty())
		run.Spec.Outputs, run.Status.PullRequest = &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{}}, pr
		Expect(Transcript{}.render(transcript.PullRequest(run)...)).To(MatchRegexp(want))
	},
		Entry("opened", v1alpha1.RunSucceeded, &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, URL: "https://a.test/1"}, `^pr +Opened https://a.test/1\n$`),
		Entry("refused", v1alpha1.RunFailed, &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestNotPublished, Message: "No\x1b."}, `^pr +NotPublished\n +│ No\\u001b.\n$`),
		Entry("never reached", v1alpha1.RunFailed, nil, "did not succeed"),
		Entry("not yet", v1alpha1.RunRunning, nil, "^$"),
	)

	DescribeTable("shows an entry", func(e journal.Entry, want ...string) {
		Expect(Transcript{MaxLines: 3}.render(transcript.Of(e)...)).To(Equal(strings.Join(append(want, ""), "\n")))
	},
		Entry("a turn", journal.Entry{Type: journal.Turn, Text: "Writing.", Calls: []journal.ToolCall{
			{ID: "1.1", Name: "write_file", Arguments: `{"path":"a","content":"x\ny\n","n":1}`}, {ID: "1.2", Name: "t", Arguments: `{broken`},
		}}, "model", "         │ Writing.",
			"call     1.1 write_file", "         │ content:", "         │   x", "         │   y", "         │ n: 1", "         │ path: a",
			"call     1.2 t", "         │ {broken"),
		Entry("a call without a turn", journal.Entry{Type: journal.Call, Call: "1.1", Tool: "read_file", Text: `{"path":"a"}`},
			"call     1.1 read_file", "         │ path: a"),
		Entry("a call that its turn has shown", journal.Entry{Type: journal.Call, Call: "1.1", Tool: "read_file"}),
		Entry("a call that needs approval", journal.Entry{Type: journal.Verdict, Call: "1.1", Action: "approve", Reason: "rule"}, "ask      1.1 rule"),
		Entry("an edit", journal.Entry{
			Type: journal.Approval, Call: "1.1", Approval: "r-1", Phase: "Approved", DecidedBy: "ann", Text: "Moved.", Arguments: []byte(`{"path":"b"}`),
		}, "approval 1.1 r-1: Approved by ann", "         │ Moved.", "edited   1.1", "         │ path: b"),
		Entry("a long error", journal.Entry{Type: journal.Result, Call: "1.1", IsError: true, Text: "1\n2\n3\n4\n5\n"},
			"error    1.1", "         │ 1", "         │ 2", "         │ 3", "         (2 more lines)"),
		Entry("a failure", journal.Entry{Type: journal.End, Phase: "Failed", Reason: "ModelError", Text: "No."}, "end      Failed (ModelError): No."),
		Entry("a report that the task is not done", journal.Entry{Type: journal.Result, Call: "2.1", Reason: journal.NotDone, Text: "No."}, "not done 2.1", "         │ No."),
		Entry("a success that says more", journal.Entry{Type: journal.End, Phase: "Succeeded", Text: "1 call did not run."}, "end      Succeeded: 1 call did not run."),
		Entry("a checkout", journal.Entry{Type: journal.Workspace, Commit: "abc"}, "checkout abc"),
		Entry("a verification", journal.Entry{Type: journal.Verify, Call: "2.verify", Text: "make"}, "verify   2.verify", "         │ make"),
		Entry("a compaction", journal.Entry{Type: journal.Compaction, Compaction: journal.Shrink{Before: 9, After: 4}}, "compact  from about 9 tokens to 4"),
		Entry("a fallback", journal.Entry{Type: journal.Fallback, Model: "xai:m", Text: "Away."}, "fallback to xai:m", "         │ Away."),
		Entry("of a later release", journal.Entry{Type: "new"}),
	)

	It("ends with the files changed and the calls unanswered, also for a run that failed", func() {
		run := &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{Phase: v1alpha1.RunFailed, Usage: v1alpha1.Usage{Unanswered: 2}}}
		Expect(Transcript{}.render(transcript.Totals(run))).To(HavePrefix("end      Failed (files changed: unknown, unanswered: 2, "))
		run.Status.Changes = &v1alpha1.Changes{Files: 3}
		Expect(Transcript{}.render(transcript.Totals(run))).To(ContainSubstring("files changed: 3,"))
	})

	DescribeTable("lets no text pass for a line of its own, or control the terminal", func(width int) {
		forged := "x\nFORGED\rFORGED\u2028FORGED\x1b[2J\u202e\t" + strings.Repeat("漢", 30) + strings.Repeat("FORGED", 30)
		for _, kind := range []journal.Type{
			journal.Start, journal.Turn, journal.Notice, journal.Verdict, journal.Approval, journal.Result, journal.Deps, journal.End, journal.Cut,
			journal.Verify, journal.Overflow, journal.Fallback, journal.Call,
		} {
			shown := Transcript{Screen: terminal.Screen{Width: width}}.render(transcript.Of(journal.Entry{
				Type: kind, Tool: forged, Text: forged, Model: forged, Reason: forged, DecidedBy: forged, Audit: []string{forged}, Patch: []byte(forged),
				Arguments: []byte(terminal.JSONLine(map[string]any{forged: forged})), Calls: []journal.ToolCall{{Name: forged, Arguments: forged}},
			})...)
			Expect(shown).To(ContainSubstring("FORGED"))
			Expect(shown).NotTo(MatchRegexp("[\r\x1b\u2028\u202e]"))
			for line := range strings.Lines(shown) {
				Expect(line).To(MatchRegexp(`^([a-z]{3,8}\s| {9}[│┆] )`))
				if cells := len([]rune(line)) - 1 + strings.Count(line, "漢"); width > 0 {
					Expect(cells).To(BeNumerically("<=", width))
				}
			}
		}
	}, Entry("in a pipe", 0), Entry("on a narrow terminal", 40))
})
