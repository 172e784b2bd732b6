package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

var _ = Describe("A run with persistence and a user's volume", func() {
	var run *v1alpha1.AgentRun
	var preparer *corev1.Pod
	BeforeEach(func() {
		run = createRun("both", "persistence: {}", "workspace: {volumes: [{claimName: sales, path: data}]}")
		preparer = &corev1.Pod{ObjectMeta: named(podspec.PreparerName(run))}
		Eventually(current(run)).Should(haveCondition(v1alpha1.ConditionReconciling, "True", v1alpha1.ReasonPodStarting))
		Expect(fetch(run).Status.PodName).To(BeEmpty())
	})

	It("gets a pod without an fsGroup once its own claim is prepared", func() {
		Expect(patchStatus(fetch(preparer), "{phase: Succeeded}")).To(Succeed())
		Expect(newAgent(run).pod.Spec.SecurityContext.FSGroup).To(BeNil())
		expectGone(preparer)
	})

	It("says so if its claim cannot be prepared, and leaves no pod when it is cancelled", func() {
		Expect(patchStatus(fetch(preparer), "{phase: Failed}")).To(Succeed())
		Eventually(current(run)).Should(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonVolumeRefused))
		Expect(patch(admin, run, "spec: {cancel: true}")).To(Succeed())
		expectGone(preparer)
	})
})
