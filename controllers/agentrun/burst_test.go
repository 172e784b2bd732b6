package agentrun

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

var _ = Describe("A burst of new runs", func() {
	var b *burst
	var run *v1alpha1.AgentRun
	began, last := time.Unix(1e9, 0), client.ObjectKey{Name: fmt.Sprint(burstPods - 1)}
	create := func(at time.Time, apart time.Duration) (held int) {
		for i := range burstPods {
			run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), UID: "uid"}}
			run.Status.PodName = run.Name
			if b.hold(run, at.Add(time.Duration(i)*apart)) {
				held++
			}
		}
		return held
	}
	BeforeEach(func() { b, run = &burst{}, &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{UID: "uid"}} })

	It("holds no status of runs that come slowly, nor of the first that come at once", func() {
		Expect(create(began, burstWindow/10)).To(BeZero())
		Expect(create(began.Add(time.Hour), 0)).To(Equal(1))
	})

	It("keeps the status of a run that is edited, and lets it go at once for a new spec", func() {
		create(began, 0)
		run.ResourceVersion = "2"
		held, _ := b.statusOf(last, run)
		Expect(held.status.PodName).To(Equal(last.Name))
		Expect(b.canWait(held, run, nil, began)).To(BeTrue())
		run.Generation++
		Expect(b.canWait(held, run, nil, began)).To(BeFalse())
	})

	DescribeTable("forgets the status of a run", func(change func()) {
		create(began, 0)
		change()
		_, found := b.statusOf(last, run)
		Expect(found).To(BeFalse())
		Expect(b.held).To(BeEmpty())
	},
		Entry("that has got it", func() { run.Status.Phase = v1alpha1.RunPending }),
		Entry("that is being deleted", func() { run.DeletionTimestamp = new(metav1.Now()) }),
		Entry("that is gone", func() { run = &v1alpha1.AgentRun{} }),
		Entry("that another has replaced", func() { run.UID = "other" }),
	)

	It("leaves its slot to a run whose status was lost with the leader", func(ctx context.Context) {
		run.Name = "a"
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: owned.Name(run, 1), OwnerReferences: []metav1.OwnerReference{{UID: run.UID, Controller: new(true)}},
		}}
		r := &Reconciler{Client: fake.NewClientBuilder().Build()}
		Expect(r.hasUnrecordedPod(ctx, run)).To(BeFalse())
		Expect(r.Client.Create(ctx, pod)).To(Succeed())
		Expect(r.hasUnrecordedPod(ctx, run)).To(BeTrue())
	})

	It("lets a status go when the burst ends, or has lasted too long", func() {
		create(began, 0)
		held, _ := b.statusOf(last, run)
		Expect(b.canWait(held, run, nil, began)).To(BeTrue())
		Expect(b.canWait(held, run, nil, began.Add(burstWindow))).To(BeFalse())
		create(began.Add(maxStatusDelay), 0)
		Expect(b.canWait(held, run, nil, began.Add(maxStatusDelay))).To(BeFalse())
	})

	DescribeTable("holds a status only while the pod has nothing to show", func(status corev1.PodStatus, waits bool) {
		create(began, 0)
		held, _ := b.statusOf(last, run)
		Expect(b.canWait(held, run, &corev1.Pod{Status: status}, began)).To(Equal(waits))
	},
		Entry("scheduled", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}}, true),
		Entry("unschedulable", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}}, false),
		Entry("taken up by its kubelet", corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{}}}, false),
		Entry("refused by its kubelet", corev1.PodStatus{Phase: corev1.PodFailed}, false),
	)
})
