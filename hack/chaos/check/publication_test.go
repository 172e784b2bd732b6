package check

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

// publishedRun is a run that kept every promise. Its first agent is killed after the push.
func publishedRun() *Run {
	const id = schedule.PublicationID
	return &Run{
		Run: schedule.Run{Name: "r", Persistent: true, Publication: &schedule.Publication{Call: schedule.Call{ID: id, Turn: 1, Verdict: schedule.Ask}}},
		Observations: []Observation{
			{Time: second(0), Agent: "old", Moment: schedule.Thinking, Turn: 1},
			{Time: second(20), Agent: "old", Moment: schedule.Pushed, Turn: 1, Call: id},
			{Time: second(30), Agent: "new", Moment: schedule.Created, Turn: 1, Call: id},
		},
		Decisions:   []Decision{{Call: id, Answer: schedule.Approve, Sent: second(10)}},
		Questions:   []string{id},
		Hits:        []Hit{{Fault: schedule.Fault{Kind: schedule.KillAgent, Moment: schedule.Pushed}, Call: id, Agent: "old"}},
		Phase:       v1alpha1.RunSucceeded,
		PullRequest: &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, Number: 1, URL: "pulls/1", Branch: "b", Commit: "c"},
		ShownTree:   "t",
		Forge: Forge{
			BaseCommits:  1,
			Branches:     map[string][]Commit{"b": {{ID: "c", Tree: "t"}}},
			PullRequests: []PullRequest{{Number: 1, URL: "pulls/1", Branch: "b"}},
		},
	}
}

func publicationViolations(change func(*Run)) []string {
	r := publishedRun()
	change(r)
	return Violations(Evidence{Runs: []*Run{r}})
}

func (r *Run) loseOnlyPod() {
	r.Persistent, r.Observations, r.Forge.PullRequests = false, r.Observations[:2], nil
	r.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestPushing, Branch: "b", Commit: "c"}
	r.fails(v1alpha1.ReasonPodFailed)
}

var _ = DescribeTable("The checker passes a publication", func(change func(*Run)) { Expect(publicationViolations(change)).To(BeEmpty()) },
	Entry("that a second agent finished", func(*Run) {}),
	Entry("that lost its only pod after the push, and says so", (*Run).loseOnlyPod),
	Entry("that was rejected", func(r *Run) {
		r.Decisions[0].Answer, r.Observations, r.Forge = schedule.Reject, r.Observations[:1], Forge{BaseCommits: 1}
		r.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestNotPublished}
		r.fails(v1alpha1.ReasonPublishingRejected)
	}),
)

var _ = DescribeTable("The checker catches in a publication", func(want string, change func(*Run)) {
	Expect(publicationViolations(change)).To(ContainElement(ContainSubstring(want)))
},
	func(want string, _ func(*Run)) string { return want },
	Entry(nil, "asked about 2 times", func(r *Run) { r.Questions = append(r.Questions, schedule.PublicationID) }),
	Entry(nil, "the base branch has 2 commits", func(r *Run) { r.Forge.BaseCommits++ }),
	Entry(nil, "2 branches", func(r *Run) { r.Forge.Branches["other"] = nil }),
	Entry(nil, "pushed before its approval", func(r *Run) { r.Decisions[0].Sent = second(21) }),
	Entry(nil, "pushed without an approval", func(r *Run) { r.Decisions = nil }),
	Entry("a push after a rejection", "pushed without an approval", func(r *Run) { r.Decisions[0].Answer = schedule.Reject }),
	Entry(nil, "b has 2 commits", func(r *Run) { r.Forge.Branches["b"] = append(r.Forge.Branches["b"], Commit{}) }),
	Entry(nil, "the tree t, and other was approved", func(r *Run) { r.ShownTree = "other" }),
	Entry(nil, "c was pushed to b", func(r *Run) { r.PullRequest.Commit = "other" }),
	Entry(nil, "the status says <nil>", func(r *Run) { r.loseOnlyPod(); r.PullRequest = nil }),
	Entry(nil, "the state is NotPublished", func(r *Run) { r.loseOnlyPod(); r.PullRequest.State = v1alpha1.PullRequestNotPublished }),
	Entry(nil, "2 pull requests", func(r *Run) { r.Forge.PullRequests = append(r.Forge.PullRequests, PullRequest{}) }),
	Entry(nil, "its status has no pull request", func(r *Run) { r.PullRequest.State = v1alpha1.PullRequestPushing }),
	Entry(nil, "the forge has none", func(r *Run) { r.Forge.PullRequests = nil }),
	Entry(nil, "the forge has the pull request", func(r *Run) { r.PullRequest.Number++ }),
	Entry("a pull request without its branch", "the forge has the pull request", func(r *Run) { r.Forge.Branches = nil }),
	Entry(nil, "the state is Updated", func(r *Run) { r.PullRequest.State = v1alpha1.PullRequestUpdated }),
	Entry(nil, "failed as PublishingRejected", func(r *Run) { r.fails(v1alpha1.ReasonPublishingRejected) }),
	Entry(nil, "turn 1 was requested again", func(r *Run) { r.insert(2, r.Observations[0]) }),
)
