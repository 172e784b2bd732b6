package overview

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func TestOverview(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Console overview")
}

// now is 12:30 UTC, in a zone whose hours and days start at other moments.
var now = time.Date(2026, 3, 10, 18, 0, 0, 0, time.FixedZone("", 19800))

func ago(minutes int) metav1.Time {
	return metav1.NewTime(now.Add(-time.Duration(minutes) * time.Minute))
}

func last(key string) period {
	p, err := periodOf(key, now)
	Expect(err).NotTo(HaveOccurred())
	return p
}

func runOf(namespace string, age int, status v1alpha1.AgentRunStatus) *v1alpha1.AgentRun {
	return &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, CreationTimestamp: ago(age)}, Status: status}
}

// asked returns an Approval that was created, and came to its phase, some minutes ago.
func asked(run types.UID, created, ended int, phase v1alpha1.ApprovalPhase) *v1alpha1.Approval {
	a := &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: ago(created)}}
	a.Spec.Request.RunUID, a.Spec.Request.ExpiresAt = run, ago(-600)
	switch phase {
	case v1alpha1.ApprovalApproved:
		a.Spec.Decision, a.Spec.DecidedAt = v1alpha1.DecisionApprove, new(ago(ended))
	case v1alpha1.ApprovalCancelled:
		a.Status.Phase = phase
		a.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionDecided, Status: metav1.ConditionTrue, LastTransitionTime: ago(ended)}}
	default:
		a.Status.Phase, a.Spec.Request.ExpiresAt = phase, ago(ended)
	}
	return a
}

var _ = DescribeTable("A period starts on the hour or at midnight in UTC", func(key, start string) {
	Expect(last(key).start.Format(time.RFC3339)).To(Equal(start))
},
	Entry(nil, "24h", "2026-03-09T13:00:00Z"), Entry(nil, "", "2026-03-04T00:00:00Z"), Entry(nil, "30d", "2026-02-09T00:00:00Z"),
)

var _ = Describe("The sum of runs", func() {
	It("has each run of the period in the bucket of its creation", func() {
		const start = 23*60 + 30
		f := sumRuns(last("24h"), []*v1alpha1.AgentRun{
			runOf("a", start+1, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunSucceeded}), runOf("a", start, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunFailed}),
			runOf("a", 31, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunCancelled}), runOf("a", -45, v1alpha1.AgentRunStatus{}),
		})
		Expect([]int{f.total.runs(), f.buckets[0].failed, f.buckets[22].cancelled, f.buckets[23].unfinished}).To(Equal([]int{3, 1, 1, 1}))
	})

	It("never takes an unknown cost for 0", func() {
		spent := func(namespace string, turns int32, s v1alpha1.Spending) *v1alpha1.AgentRun {
			return runOf(namespace, 0, v1alpha1.AgentRunStatus{Usage: v1alpha1.Usage{Turns: turns, Spending: s}})
		}
		f := sumRuns(last("7d"), []*v1alpha1.AgentRun{
			spent("priced", 1, v1alpha1.Spending{Cost: "1.257"}), spent("priced", 0, v1alpha1.Spending{}),
			spent("partly", 2, v1alpha1.Spending{PartialCost: "0.5", UnpricedTurns: 1}), spent("unpriced", 3, v1alpha1.Spending{}),
		})
		Expect(f.total.spent()).To(Equal("at least $1.75"))
		Expect(f.total.costNote()).To(Equal("unknown for 1 run, partly known for 1 run"))
		Expect(rankGroups(f.byNamespace)).To(Equal([]ranked{
			{"priced", "2 runs", "", "$1.26", "100.00%"},
			{"partly", "1 run, 1 not fully priced", "", "at least $0.50", "39.78%"},
			{"unpriced", "1 run, 1 not fully priced", "", "unknown", "0.00%"},
		}))
	})

	It("keeps apart the policies of two namespaces, joins a cluster's, and leaves out those in Audit", func() {
		status := v1alpha1.AgentRunStatus{Usage: v1alpha1.Usage{Verdicts: v1alpha1.Verdicts{Block: 6}}, VerdictsByRule: []v1alpha1.RuleVerdicts{
			{Policy: "ToolPolicy/p", Rule: "r", Verdicts: v1alpha1.Verdicts{Block: 3}},
			{Policy: "ClusterToolPolicy/p", Rule: "r", Verdicts: v1alpha1.Verdicts{Block: 2}},
			{Policy: "ToolPolicy/trial", Audit: true, Verdicts: v1alpha1.Verdicts{Block: 9, Approve: 9}},
		}}
		f := sumRuns(last("7d"), []*v1alpha1.AgentRun{runOf("a", 0, status), runOf("b", 0, status)})
		Expect(f.blocking.mostFirst()).To(Equal([]ruleCount{{rule{"", "p", "r"}, 4}, {rule{"a", "p", "r"}, 3}, {rule{"b", "p", "r"}, 3}}))
		Expect(f.blocking.unattributed).To(BeEquivalentTo(2))
		Expect(f.asking.mostFirst()).To(BeEmpty())
	})
})

var _ = Describe("The time spent waiting", func() {
	const approved, pending = v1alpha1.ApprovalApproved, v1alpha1.ApprovalPending

	DescribeTable("in minutes", func(minutes int, approvals ...*v1alpha1.Approval) {
		Expect(sumWaits(last("24h"), approvals).total).To(Equal(time.Duration(minutes) * time.Minute))
	},
		Entry("counts one run's overlapping waits once", 50, asked("a", 60, 20, approved), asked("a", 50, 40, approved), asked("a", 30, 10, approved)),
		Entry("leaves out the gaps between them", 20, asked("a", 60, 50, approved), asked("a", 20, 10, approved)),
		Entry("adds up two runs", 80, asked("a", 60, 20, approved), asked("b", 60, 20, approved)),
		Entry("goes on while an Approval is pending", 60, asked("a", 60, -60, pending)),
		Entry("ends at the expiry, even before the manager says so", 30, asked("a", 60, 45, pending), asked("b", 60, 45, v1alpha1.ApprovalExpired)),
		Entry("ends at a cancellation", 5, asked("a", 60, 55, v1alpha1.ApprovalCancelled)),
		Entry("starts with the period", 10, asked("a", 5000, 1400, approved), asked("b", 5000, 4000, approved)),
		Entry("leaves out a restored Approval", 0, asked("a", 10, 60, approved)),
	)

	It("is spread over the hours that it took", func() {
		f := sumWaits(last("24h"), []*v1alpha1.Approval{asked("a", 100, 10, approved), asked("b", 2, 1, approved), asked("c", 3, 1, approved)})
		Expect(f.buckets[21:]).To(Equal([]time.Duration{10 * time.Minute, time.Hour, 23 * time.Minute}))
		Expect([]time.Duration{f.decidedWithin(50), f.decidedWithin(90)}).To(Equal([]time.Duration{2 * time.Minute, 90 * time.Minute}))
	})
})

var _ = DescribeTable("A chart's axis ends at a round value", func(highest, top float64) {
	Expect(chart{leastTop: 0.02, columns: []column{{values: []float64{highest / 2, highest / 2}}}}.top()).To(BeNumerically("~", top))
},
	Entry(nil, 0.0, 0.02), Entry(nil, 0.31, 0.4), Entry(nil, 10.0, 10.0), Entry(nil, 11.0, 12.0), Entry(nil, 0.021, 0.04), Entry(nil, 8001.0, 10000.0),
)
