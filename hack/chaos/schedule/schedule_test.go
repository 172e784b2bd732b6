package schedule

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestSchedule(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Chaos schedule")
}

var _ = Describe("A full schedule", func() {
	It("follows from its seed alone", func() {
		Expect(Full(7, 200)).To(Equal(Full(7, 200)))
		Expect(Full(7, 200)).NotTo(Equal(Full(8, 200)))
	})

	It("plans more than ten faults of each kind and at each moment, where a run can meet them", func() {
		for seed := range uint64(50) {
			s, moments := Full(seed, 200), map[Moment]int{}
			for _, run := range s.Runs {
				ended := false
				for _, call := range run.Calls {
					if f := call.Fault; f != nil {
						Expect(ended).To(BeFalse())
						Expect(call.Verdict == Ask && call.Answer != Reject || call.Verdict == Allow && f.Moment != Asked && f.Moment != Claimed).To(BeTrue())
						Expect(run.ShortTimeout && f.Kind != Race).To(BeFalse(), "its Approval may expire before the fault")
						ended = f.Kind.EndsPod() && !run.Persistent
						moments[f.Moment]++
					}
				}
			}
			for _, kind := range Common {
				Expect(s.Count(kind)).To(BeNumerically(">", 10))
				Expect(s.Kinds[kind]).To(Equal(10))
			}
			Expect(moments).To(And(HaveLen(len(Moments)), HaveEach(BeNumerically(">", 10))))
		}
	})
})
