package usage_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/usage"
)

func TestUsage(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Usage")
}

var (
	turn       = journal.Entry{Type: journal.Turn, Calls: []journal.ToolCall{{ID: "a"}}}
	verify     = journal.Entry{Type: journal.Verify, Call: "a"}
	called     = journal.Entry{Type: journal.Call, Call: "a"}
	asks       = journal.Entry{Type: journal.Verdict, Call: "a", Action: "approve"}
	unanswered = journal.Entry{Type: journal.Result, Call: "a", Reason: journal.Unanswered}
)

var _ = DescribeTable("The meter counts a call and its verdict", func(times int, entries ...journal.Entry) {
	var meter usage.Meter
	for _, e := range entries {
		meter.Apply(e)
	}
	Expect(meter.Total()).To(And(
		HaveField("ToolCalls", BeEquivalentTo(times)), HaveField("Unanswered", BeEquivalentTo(times)),
		HaveField("Verdicts", Equal(v1alpha1.Verdicts{Approve: int32(times)})),
	))
},
	Entry("once if a turn and its own entry name it", 1, turn, called, asks, unanswered),
	Entry("once if only a turn names it, as in 0.1.0", 1, turn, asks, unanswered),
	Entry("once if it has no turn", 1, called, asks, unanswered),
	Entry("once if a new pod judges it again", 1, called, asks, asks, unanswered),
	Entry("never if it is a verification", 0, verify, called, asks, unanswered),
)
