package publish

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/publish/provenance"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/repository"
)

func TestPublish(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Publish")
}

var _ = DescribeTable("The title and the description", func(answer, result, title, description string) {
	outcome := outputs.Outcome{Answer: answer}
	if result != "" {
		outcome.Result = json.RawMessage(result)
	}
	gotTitle, gotDescription := wording(&v1alpha1.AgentRunSpec{Prompt: "\nBump Go\nto the latest."}, outcome)
	Expect([]string{gotTitle, gotDescription}).To(Equal([]string{title, description}))
},
	Entry("come from the answer", "Fix it\r\n\r\nIt broke.\n", "", "Fix it", "It broke."),
	Entry("lose a heading's marks", "\n## **Fix it**\nIt broke.", "", "Fix it", "It broke."),
	Entry("lose a label", "**Title:** Fix it", "", "Fix it", ""),
	Entry("reach the approver without the marks that make them harmless", "Fix #7 [skip ci]\ncc @ann", "", "Fix #7 [skip ci]", "cc @ann"),
	Entry("come from a result", "{}", `{"title": "Fix it", "description": "It broke."}`, "Fix it", "It broke."),
	Entry("come from the prompt for another result", "[1]", `[1]`, "Bump Go", ""),
)

var _ = It("lists the approvals of calls, and not the answers to questions", func() {
	var facts provenance.Facts
	tools := map[string]string{"1.1": tool.AskUser, "2.1": "run_command"}
	addFacts(&facts, journal.Entry{Type: journal.Approval, Call: "1.1", Tool: tool.AskUser, Approval: "run-1", Phase: "Approved", DecidedBy: "bob"}, tools)
	addFacts(&facts, journal.Entry{Type: journal.Approval, Call: "2.1", Approval: "run-2", Phase: "Approved", DecidedBy: "alice"}, tools)
	Expect(facts.Approvals).To(Equal([]provenance.Approval{{Name: "run-2", Tool: "run_command", DecidedBy: []string{"alice"}}}))
})

var _ = It("counts a proposal as completed only once the journal names it", func() {
	var s state
	s.Apply(journal.Entry{Type: journal.Proposal, Call: "publish.1"})
	s.Apply(journal.Entry{Type: journal.PullRequestResult, Phase: "Updated"})
	Expect(s.completed).To(BeEmpty())
	s.Apply(journal.Entry{Type: journal.PullRequestResult, Phase: "Updated", Call: "publish.1"})
	s.Apply(journal.Entry{Type: journal.PullRequestResult, Phase: "Updated", Text: "The labels were not added."})
	Expect(s.completed).To(Equal("publish.1"))
})

var _ = Describe("A branch", func() {
	ours, theirs := repository.BranchCommit{ID: "ours", Ours: true}, repository.BranchCommit{ID: "theirs"}
	ahead := func(commits ...repository.BranchCommit) repository.Branches {
		return repository.Branches{Tip: commits[0], Own: commits}
	}

	DescribeTable("is replaced only if that loses nobody's work", func(b repository.Branches, defaultName, replaced bool) {
		if err := checkReplaceable(b, "b", defaultName); replaced {
			Expect(err).To(Succeed())
		} else {
			Expect(err).To(And(HaveField("Reason", v1alpha1.ReasonBranchTaken), MatchError(ContainSubstring("commit theirs"))))
		}
	},
		Entry("none", repository.Branches{}, false, true),
		Entry("only our commits", ahead(ours, ours), false, true),
		Entry("our merged commit", repository.Branches{Tip: ours}, false, true),
		Entry("a merged branch of our naming", repository.Branches{Tip: theirs}, true, true),
		Entry("a release branch that the base holds", repository.Branches{Tip: theirs}, false, false),
		Entry("a person's commit on top", ahead(theirs, ours), true, false),
		Entry("a person's commit below", ahead(ours, theirs), true, false),
	)

	It("gets no follow-up once its pull request is merged, though another is open", func() {
		found := []forge.PullRequest{{Number: 8, State: forge.Open, Base: "main"}, {Number: 7, State: forge.Merged, Base: "main"}}
		_, err := openPullRequest(found, policy.Publication{Base: "main"}, &v1alpha1.PullRequestStatus{Number: 7})
		Expect(err).To(And(HaveField("Reason", v1alpha1.ReasonPullRequestClosed), MatchError(ContainSubstring("is merged"))))
	})

	It("is not pushed once its base is deleted", func() {
		Expect(session.EndingOf(checkBase(repository.Branches{}, policy.Publication{Branch: "b"}, false)).Reason).To(Equal(v1alpha1.ReasonBaseMoved))
	})
})

var _ = Describe("The waits for a forge", func() {
	const limited = v1alpha1.ReasonForgeRateLimited

	It("obey a Retry-After that is longer than the outage timeout, but not one of hours", func() {
		w := waits{outageTimeout: time.Minute}
		pause, inTime := w.next(limited, time.Hour, 0)
		Expect(inTime).To(BeTrue())
		Expect(pause).To(BeNumerically(">=", time.Hour))
		_, inTime = w.next(v1alpha1.ReasonForgeUnavailable, 0, 0)
		Expect(inTime).To(BeTrue(), "a rate limit does not use up the time for outages")
		_, inTime = (&waits{}).next(limited, 3*time.Hour, 0)
		Expect(inTime).To(BeFalse())
	})

	// The forge takes 20 requests in each minute of a simulated clock.
	DescribeTable("get 200 publishers through a rate limit, and spread them out", func(saysWhen bool) {
		type publisher struct {
			waits
			due time.Duration
		}
		waiting := make([]publisher, 200)
		taken, retries := map[time.Duration]int{}, map[time.Duration]int{}
		for len(waiting) > 0 {
			slices.SortFunc(waiting, func(a, b publisher) int { return int(a.due - b.due) })
			next := &waiting[0]
			minute := next.due.Truncate(time.Minute)
			if next.due >= time.Minute {
				retries[next.due.Truncate(time.Second)]++
			}
			if taken[minute]++; taken[minute] <= 20 {
				waiting = waiting[1:]
				continue
			}
			var retryAfter time.Duration
			if saysWhen {
				retryAfter = minute + time.Minute - next.due
			}
			pause, inTime := next.next(limited, retryAfter, 0)
			Expect(inTime).To(BeTrue())
			next.due += pause
		}
		Expect(retries).To(HaveEach(BeNumerically("<", 50)), "retries in one second")
	},
		Entry("with Retry-After", true),
		Entry("without", false),
	)
})
