package check

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

func TestCheck(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Chaos checker")
}

func second(n int) time.Time { return time.Unix(int64(n), 0) }

// validRun is a run that kept every promise. Its first agent is killed after the second effect.
func validRun() *Run {
	results := func(turns int) map[string]string {
		all := map[string]string{}
		for i, result := range []string{"receipt-a", Interrupted + ". Yes.", "receipt-c. Edited.", Rejected + ". No.", Blocked}[:turns] {
			all[schedule.CallID(i+1, 1)] = result
		}
		return all
	}
	r := &Run{
		Run: schedule.Run{Name: "r", Persistent: true, Turns: 5},
		Observations: []Observation{
			0: {Agent: "old", Moment: schedule.Thinking, Turn: 1},
			1: {Agent: "old", Moment: schedule.Acting, Turn: 1, Call: "1.1", Receipt: "receipt-a"},
			2: {Agent: "old", Moment: schedule.Thinking, Turn: 2, Results: results(1)},
			3: {Agent: "old", Moment: schedule.Acting, Turn: 2, Call: "2.1", Receipt: "receipt-b"},
			4: {Agent: "new", Moment: schedule.Thinking, Turn: 3, Results: results(2)},
			5: {Agent: "new", Moment: schedule.Intended, Turn: 3, Call: "3.1"},
			6: {Agent: "new", Moment: schedule.Acting, Turn: 3, Call: "3.1", Receipt: "receipt-c", Edited: true},
			7: {Agent: "new", Moment: schedule.Thinking, Turn: 4, Results: results(3)},
			8: {Agent: "new", Moment: schedule.Thinking, Turn: 5, Results: results(4)},
			9: {Agent: "new", Moment: schedule.Thinking, Turn: 6, Results: results(5)},
		},
		Decisions: []Decision{
			{Call: "2.1", Answer: schedule.Approve, Comment: "Yes.", Sent: second(25)},
			{Call: "3.1", Answer: schedule.Edit, Comment: "Edited.", Sent: second(45)},
			{Call: "4.1", Answer: schedule.Reject, Comment: "No.", Sent: second(75)},
		},
		Questions: []string{"2.1", "3.1", "4.1"},
		Hits:      []Hit{{Fault: schedule.Fault{Kind: schedule.KillAgent, Moment: schedule.Acting}, Call: "2.1", Agent: "old"}},
		Phase:     v1alpha1.RunSucceeded,
	}
	for i := range r.Observations {
		r.Observations[i].Time = second(10 * i)
	}
	for i, verdict := range []schedule.Verdict{schedule.Allow, schedule.Ask, schedule.Ask, schedule.Ask, schedule.Block} {
		r.Calls = append(r.Calls, schedule.Call{ID: schedule.CallID(i+1, 1), Turn: i + 1, Verdict: verdict})
	}
	return r
}

func (r *Run) insert(at int, s Observation) { r.Observations = slices.Insert(r.Observations, at, s) }

func (r *Run) hit(kind schedule.Kind) {
	r.Hits = append(r.Hits, Hit{Fault: schedule.Fault{Kind: kind}, Agent: "new", From: second(10), Until: second(55)})
}

// tell changes what the model was told of a call, in every request.
func (r *Run) tell(call, result string) {
	for _, s := range r.Observations {
		if _, told := s.Results[call]; told {
			s.Results[call] = result
		}
	}
}

func (r *Run) fails(reason string) { r.Phase, r.Reason = v1alpha1.RunFailed, reason }

func violations(change func(*Run)) []string {
	r := validRun()
	change(r)
	return Violations(Evidence{Runs: []*Run{r}})
}

var _ = DescribeTable("The checker passes", func(change func(*Run)) { Expect(violations(change)).To(BeEmpty()) },
	Entry("a sound run", func(*Run) {}),
	Entry("a request that is repeated after a dropped stream", func(r *Run) {
		r.insert(0, r.Observations[0])
		r.insert(0, r.Observations[0])
		r.hit(schedule.DropStream)
	}),
	Entry("an expiry", func(r *Run) { r.ShortTimeout, r.Decisions = true, r.Decisions[:2]; r.tell("4.1", Expired) }),
	Entry("a call that was interrupted beside the one that was hit", func(r *Run) { r.Parallel, r.Hits[0].Call = true, "2.2" }),
	Entry("a run without persistence that lost its pod", func(r *Run) {
		r.Persistent, r.Observations = false, r.Observations[:4]
		r.fails(v1alpha1.ReasonPodFailed)
	}),
	Entry("an approval that lost to a cancellation", func(r *Run) {
		r.Decisions[2].Answer, r.Decisions = schedule.Approve, append(r.Decisions, Decision{Answer: schedule.Cancel, Accepted: second(76)})
		r.tell("4.1", cancelled)
	}),
	Entry("a run whose volume was filled", func(r *Run) { r.hit(schedule.FillVolume); r.fails(v1alpha1.ReasonVolumeFull) }),
)

var _ = DescribeTable("The checker catches", func(want string, change func(*Run)) {
	Expect(violations(change)).To(ContainElement(ContainSubstring(want)))
},
	func(want string, _ func(*Run)) string { return want },
	Entry(nil, "effect of call 1.1 happened 2 times", func(r *Run) { r.insert(1, r.Observations[1]) }),
	Entry(nil, "though the policy blocks it", func(r *Run) { r.Calls[0].Verdict = schedule.Block }),
	Entry(nil, "1.1 had its effect without an approval", func(r *Run) { r.Calls[0].Verdict = schedule.Ask }),
	Entry(nil, "2.1 had its effect without an approval", func(r *Run) { r.Decisions[0].Answer = schedule.Reject }),
	Entry(nil, "before its approval", func(r *Run) { r.Decisions[0].Sent = second(31) }),
	Entry(nil, "other arguments", func(r *Run) { r.Observations[6].Edited = false }),
	Entry(nil, "the run was cancelled before", func(r *Run) {
		r.Decisions = append(r.Decisions, Decision{Answer: schedule.Cancel, Accepted: second(44)})
	}),
	Entry(nil, "asked about 2 times", func(r *Run) { r.Questions = append(r.Questions, "2.1") }),
	Entry(nil, "verdict is allow", func(r *Run) { r.Questions = append(r.Questions, "1.1") }),
	Entry(nil, "2 decisions", func(r *Run) { r.Decisions = append(r.Decisions, Decision{Call: "2.1", Answer: schedule.Reject}) }),
	Entry(nil, "3.1 was cleared to run and had no effect", func(r *Run) { r.Observations = slices.Delete(r.Observations, 6, 7) }),
	Entry(nil, "1.1 was cleared to run", func(r *Run) { r.Observations = slices.Delete(r.Observations, 1, 2); r.tell("1.1", "refused") }),
	Entry(nil, "4.1 was cleared to run", func(r *Run) { r.Decisions[2].Answer = schedule.Approve; r.tell("4.1", cancelled) }),
	Entry(nil, "the rejection of call 4.1 did not reach", func(r *Run) { r.tell("4.1", Expired+" No.") }),
	Entry(nil, "the comment on the decision of call 4.1", func(r *Run) { r.tell("4.1", Rejected) }),
	Entry(nil, "the refusal of call 5.1", func(r *Run) { r.tell("5.1", "") }),
	Entry(nil, "the expiry of call 4.1", func(r *Run) { r.ShortTimeout, r.Decisions = true, r.Decisions[:2] }),
	Entry(nil, "went past call 4.1 with no decision", func(r *Run) { r.Decisions = r.Decisions[:2] }),
	Entry(nil, "the receipt of call 1.1", func(r *Run) { r.tell("1.1", "receipt-z") }),
	Entry(nil, "1.1 was reported as interrupted", func(r *Run) { r.tell("1.1", Interrupted) }),
	Entry("an interruption by a kill before the intent", "2.1 was reported as interrupted", func(r *Run) { r.Hits[0].Moment = schedule.Claimed }),
	Entry("an interruption by a fault that ends no pod", "2.1 was reported as interrupted", func(r *Run) { r.Hits[0].Kind = schedule.StopAPI }),
	Entry(nil, "1.1 was lost or changed", func(r *Run) { delete(r.Observations[4].Results, "1.1") }),
	Entry(nil, "turn 1 was requested again", func(r *Run) { r.insert(2, r.Observations[0]) }),
	Entry(nil, "turn 4 was requested again", func(r *Run) { r.insert(9, r.Observations[7]) }),
	Entry(nil, "2 requests to the model were repeated", func(r *Run) { r.insert(0, r.Observations[0]); r.insert(0, r.Observations[0]) }),
	Entry(nil, "two agents", func(r *Run) { r.Observations[5].Agent = "old" }),
	Entry(nil, "was started again", func(r *Run) { r.Persistent = false }),
	Entry(nil, "without a lease, 40s into long-stop-api", func(r *Run) { r.hit(schedule.LongAPI) }),
	Entry(nil, "claims success", func(r *Run) { r.Observations = r.Observations[:9] }),
	Entry(nil, "nobody had cancelled", func(r *Run) { r.Phase = v1alpha1.RunCancelled }),
	Entry(nil, "failed as PodFailed", func(r *Run) { r.fails(v1alpha1.ReasonPodFailed) }),
	Entry(nil, "failed as VolumeFull", func(r *Run) { r.fails(v1alpha1.ReasonVolumeFull) }),
	Entry(nil, "did not end", func(r *Run) { r.Phase = v1alpha1.RunRunning }),
)

var _ = It("The checker names what was left over", func() {
	Expect(Violations(Evidence{AfterEnd: []string{"Pod/a"}, AfterDeletion: []string{"Approval/b"}})).To(
		HaveExactElements(HavePrefix("Pod/a is left"), HavePrefix("Approval/b is left")))
})
