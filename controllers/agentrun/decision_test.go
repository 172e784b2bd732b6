package agentrun

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("The cost of a run that the manager ends", func() {
	type status = v1alpha1.AgentRunStatus
	spent := v1alpha1.Usage{Turns: 1, Spending: v1alpha1.Spending{Cost: "0.5"}}
	left := []metav1.Condition{{Type: v1alpha1.ConditionAgentLeft, Status: metav1.ConditionTrue}}

	DescribeTable("is", func(before status, want v1alpha1.Spending) {
		run := &v1alpha1.AgentRun{Status: before}
		cancelled("").apply(run, now)
		Expect(run.Status.Usage.Spending).To(Equal(want))
	},
		Entry("partial if its agent made no last report", status{AgentID: "a", Usage: spent}, v1alpha1.Spending{PartialCost: "0.5"}),
		Entry("partial after a lost pod", status{Restarts: 1, Usage: spent}, v1alpha1.Spending{PartialCost: "0.5"}),
		Entry("whole if its agent made one", status{AgentID: "a", Usage: spent, Conditions: left}, spent.Spending),
		Entry("whole if it was parked", status{Usage: spent}, spent.Spending),
		Entry("whole if it had ended before", status{AgentID: "a", Phase: v1alpha1.RunCancelled, Usage: spent}, spent.Spending),
		Entry("absent if it never started", status{}, v1alpha1.Spending{}),
	)
})
