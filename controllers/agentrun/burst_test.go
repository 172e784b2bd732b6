package agentrun

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("A burst of new runs", func() {
	var b *burst
	began, last := time.Unix(1e9, 0), client.ObjectKey{Name: fmt.Sprint(burstPods - 1)}
	create := func(at time.Time, apart time.Duration) (held int) {
		for i := range burstPods {
			run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), ResourceVersion: "1"}}
			run.Status.PodName = run.Name
			if b.hold(run, at.Add(time.Duration(i)*apart)) {
				held++
			}
		}
		return held
	}
	BeforeEach(func() { b = &burst{} })

	It("holds no status of runs that come slowly, nor of the first that come at once", func() {
		Expect(create(began, burstWindow/10)).To(BeZero())
		Expect(create(began.Add(time.Hour), 0)).To(Equal(1))
	})

	It("forgets the status of a run that has changed", func() {
		create(began, 0)
		held, _ := b.statusOf(last, "1")
		Expect(held.status.PodName).To(Equal(last.Name))
		_, found := b.statusOf(last, "2")
		Expect(found).To(BeFalse())
		Expect(b.held).To(BeEmpty())
	})

	It("lets a status go when the burst ends, or has lasted too long", func() {
		create(began, 0)
		held, _ := b.statusOf(last, "1")
		Expect(b.canWait(held, nil, began)).To(BeTrue())
		Expect(b.canWait(held, nil, began.Add(burstWindow))).To(BeFalse())
		create(began.Add(maxStatusDelay), 0)
		Expect(b.canWait(held, nil, began.Add(maxStatusDelay))).To(BeFalse())
	})

	DescribeTable("holds a status only while the pod has nothing to show", func(status corev1.PodStatus, waits bool) {
		create(began, 0)
		held, _ := b.statusOf(last, "1")
		Expect(b.canWait(held, &corev1.Pod{Status: status}, began)).To(Equal(waits))
	},
		Entry("scheduled", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}}, true),
		Entry("unschedulable", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}}, false),
		Entry("taken up by its kubelet", corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{}}}, false),
		Entry("refused by its kubelet", corev1.PodStatus{Phase: corev1.PodFailed}, false),
	)
})
