package schedule

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func hasHarness(run Run) bool { return run.Harness }

var _ = Describe("Runs with a harness", func() {
	DescribeTable("meet each kind at each moment, and are parked for each answer", func(s Schedule) {
		moments, parked := map[Kind][]Moment{}, []Answer{}
		for _, run := range s.Runs {
			for _, call := range run.Calls {
				if call.Fault != nil && (run.Harness || call.Fault.Kind == KillHarness) {
					Expect(run.Harness && run.Persistent && !run.Parks).To(BeTrue(), "the fault needs a pod with a harness, and a volume")
					moments[call.Fault.Kind] = append(moments[call.Fault.Kind], call.Fault.Moment)
				}
				if call.OnceParked {
					Expect(run.Harness && run.Persistent && run.Parks).To(BeTrue())
					parked = append(parked, call.Answer)
				}
			}
		}
		for _, kind := range harnessKinds {
			Expect(moments[kind]).To(ConsistOf(Moments))
		}
		Expect(s.Kinds[KillHarness]).To(BeNumerically(">", 0))
		Expect(parked).To(ConsistOf(Approve, Edit, Reject))
	},
		Entry("in a full schedule", Full(1, 200)),
		Entry("in the smallest one", Full(2, 1)),
		Entry("by themselves", OnlyHarness(3)),
	)

	It("do not come between the runs that are stranded together", func() {
		for seed := range uint64(50) {
			Expect(slices.IndexFunc(Full(seed, 20).Runs, hasHarness)).To(BeNumerically(">=", stranded))
		}
	})

	It("are not in the schedules that need no image of a harness", func() {
		Expect(slices.ContainsFunc(slices.Concat(Short(1).Runs, Broken().Runs), hasHarness)).To(BeFalse())
	})
})
