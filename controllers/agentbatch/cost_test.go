package agentbatch

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

type spending = v1alpha1.Spending

// Each run fails after one turn, and the batch would try each of its two items twice.
var _ = DescribeTable("A batch's cost", func(limit string, runs []spending, reason string, total spending) {
	b := &v1alpha1.AgentBatch{
		Spec: v1alpha1.AgentBatchSpec{Parallelism: 1, Retries: 1, Limits: v1alpha1.BatchLimits{Cost: limit}}, Status: v1alpha1.AgentBatchStatus{Total: 2},
	}
	made := map[types.UID]*v1alpha1.AgentRun{}
	for {
		t, err := newTracker(b)
		Expect(err).To(Succeed())
		t.recordRuns(made)
		t.plan(t.shareParallelism(made, 0))
		for i := range t.Runs {
			Expect(len(made)).To(BeNumerically("<", len(runs)), "a run too many")
			t.Runs[i].UID = types.UID(fmt.Sprint(len(made)))
			made[t.Runs[i].UID] = &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{
				Phase: v1alpha1.RunFailed, Usage: v1alpha1.Usage{Turns: 1, Spending: runs[len(made)]},
			}}
		}
		if state := t.summarize(); state.Phase.Final() {
			Expect([]any{len(made), state.Reason, b.Status.Usage.Spending}).To(HaveExactElements(len(runs), reason, total))
			return
		}
	}
},
	Entry("sums up all tries", "", []spending{{Cost: "0.1"}, {Cost: "0.2"}, {Cost: "0.1"}, {Cost: "0.3"}}, v1alpha1.ReasonItemsFailed, spending{Cost: "0.7"}),
	Entry("stops it at exactly its budget", "0.80", []spending{{Cost: "0.7"}, {Cost: "0.1"}}, v1alpha1.ReasonCostLimit, spending{Cost: "0.8"}),
	Entry("stops it before a retry", "1", []spending{{Cost: "1.5"}}, v1alpha1.ReasonCostLimit, spending{Cost: "1.5"}),
	Entry("stops it when its budget cannot be counted", "1", []spending{{Cost: "0.1"}, {}}, v1alpha1.ReasonCostUnknown, spending{PartialCost: "0.1", UnpricedTurns: 1}),
	Entry("is partial after a lost pod, and still counts", "1", []spending{{PartialCost: "0.5"}, {Cost: "0.5"}}, v1alpha1.ReasonCostLimit, spending{PartialCost: "1"}),
	Entry("is unknown, not 0, with no prices", "", make([]spending, 4), v1alpha1.ReasonItemsFailed, spending{UnpricedTurns: 4}),
)

var _ = It("A batch counts a run's cost once, in whatever order it sees the run", func() {
	t, entry := tracker{AgentBatchStatus: &v1alpha1.AgentBatchStatus{Usage: v1alpha1.BatchUsage{Spending: spending{Cost: "1"}}}}, &v1alpha1.BatchRun{}
	for _, cost := range []string{"0.1", "0.3", "0.1", "0.3"} {
		t.addUsage(entry, v1alpha1.BatchUsage{InputTokens: 5, Spending: spending{Cost: cost}})
	}
	Expect(t.Usage.Spending).To(Equal(spending{Cost: "1.3"}))
})

var _ = It("A batch's cost is partial once a run has vanished uncounted", func() {
	b := &v1alpha1.AgentBatch{Status: v1alpha1.AgentBatchStatus{
		Usage: v1alpha1.BatchUsage{Spending: spending{Cost: "1"}}, Runs: []v1alpha1.BatchRun{{Try: 1, UID: "gone"}},
	}}
	t, err := newTracker(b)
	Expect(err).To(Succeed())
	t.recordRuns(nil)
	Expect(t.Usage.Spending).To(Equal(spending{PartialCost: "1"}))
})
