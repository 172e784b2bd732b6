package schedule

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func publishes(run Run) bool { return run.Publication != nil }

var _ = Describe("Runs that publish", func() {
	DescribeTable("meet each kind at each moment of publishing, with a volume to resume from", func(s Schedule) {
		for _, moment := range PublishingMoments {
			var kinds []Kind
			for _, run := range s.Runs {
				if publishes(run) && run.Persistent {
					kinds = append(kinds, run.CallAt(PublicationID, moment).Fault.Kind)
				}
			}
			Expect(kinds).To(ContainElements(publishingKinds))
			Expect(s.Moments[moment]).To(And(BeNumerically(">", 0), BeNumerically("<", len(kinds))))
		}
	},
		Entry("in a full schedule", Full(1, 200)),
		Entry("in the smallest one", Full(2, 1)),
		Entry("by themselves", OnlyPublishing(3)),
	)

	It("do not come between the runs that are stranded together", func() {
		for seed := range uint64(50) {
			Expect(slices.IndexFunc(Full(seed, 20).Runs, publishes)).To(BeNumerically(">=", stranded))
		}
	})

	It("are not in the short schedule, which needs no forge", func() {
		Expect(slices.ContainsFunc(Short(1).Runs, publishes)).To(BeFalse())
	})

	It("give the same fault each time that a moment is reached, so that it is injected once", func() {
		run := OnlyPublishing(1).Runs[0]
		Expect(run.CallAt(PublicationID, Pushed).Fault).To(BeIdenticalTo(run.CallAt(PublicationID, Pushed).Fault))
		Expect(run.CallAt(PublicationID, Intended).Fault).To(BeNil())
		Expect(run.CallAt("1.1", Intended)).To(Equal(&run.Calls[0]))
	})
})
