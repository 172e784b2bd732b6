package agentbatch

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("A batch lets more runs wait if the AgentTemplate that it names can park them", func() {
	b := &v1alpha1.AgentBatch{}
	b.Status.Template = &v1alpha1.AgentTemplateSpec{Run: v1alpha1.AgentRunSpec{Persistence: &v1alpha1.Persistence{}}}
	t, err := newTracker(b)
	Expect(err).To(Succeed())
	all, inPods := t.spec.WaitingLimits()
	Expect([]int{all, inPods}).To(Equal([]int{500, 50}))
	Expect(b.Spec).To(BeZero(), "the spec belongs to the cache")
})
