package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/protocol"
)

var _ = Describe("A started agent", func() {
	var (
		a      *agent
		policy *v1alpha1.ToolPolicy
		first  protocol.Assignment
	)
	BeforeEach(func() {
		policy = createPolicy("rules", "profile: coding")
		a = startRun("synced", "policyRef: {name: rules}")
		first = a.sync("")
	})

	// after returns the answer to a sync that was being held when a change was made. A sync that the
	// change does not wake answers with the old revision alone.
	after := func(change func() error) protocol.Assignment {
		GinkgoHelper()
		held := inBackground(func() protocol.Assignment { return a.sync(first.Revision) })
		Consistently(held, "100ms").ShouldNot(Receive())
		Expect(change()).To(Succeed())
		return <-held
	}

	It("is pinned in the status, and given its spec and its policy", func() {
		Expect(a.run).To(And(havePhase(v1alpha1.RunRunning), HaveField("Status.Sandbox", v1alpha1.SandboxBubblewrap)))
		Expect(first.Spec).To(Equal(&a.run.Spec))
		Expect(first.Policies).To(ConsistOf(ContainSubstring(`"profile":"coding"`)))
	})

	It("is woken by a change of its policy", func() {
		Expect(after(func() error { return patch(admin, policy, "spec: {profile: readonly}") }).Policies).
			To(ConsistOf(ContainSubstring(`"profile":"readonly"`)))
	})

	It("is held while its policy is missing", func() {
		held := after(func() error { return admin.Delete(ctx, policy) })
		Expect(held.Hold).To(ContainSubstring(`no ToolPolicy "rules"`))
		Expect(held.Policies).To(BeEmpty())
		Eventually(current(a.run)).Should(haveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonPolicyNotFound))

		createPolicy("rules", "profile: coding")
		Expect(a.sync(held.Revision)).To(Equal(first))
	})

	It("is woken by a guardrail that selects its namespace, and by its namespace's labels", func() {
		Expect(after(func() error { createGuardrail("profile: readonly"); return nil }).Policies).To(ConsistOf(ContainSubstring("ClusterToolPolicy"), ContainSubstring("coding")))

		first = a.sync("")
		Expect(after(func() error {
			_, err := kubectl("", "label", "namespace", namespace, "exempt=true")
			return err
		}).Policies).To(ConsistOf(ContainSubstring("coding")))
	})

	It("is woken by new limits", func() {
		Expect(after(func() error { return patch(admin, a.run, "spec: {limits: {turns: 7}}") })).To(HaveField("Spec.Limits.Turns", int32(7)))
	})

	It("is woken by a cancel", func() {
		Expect(after(func() error { return patch(admin, a.run, "spec: {cancel: true}") })).To(HaveField("Spec.Cancel", true))
	})

	It("is cancelled by a deletion that a finalizer holds up", func() {
		Expect(patch(admin, a.run, "metadata: {finalizers: [example.com/audit]}")).To(Succeed())
		Expect(after(func() error { return admin.Delete(ctx, a.run) })).To(HaveField("Spec.Cancel", true))
	})

	It("shows what holds it up, until that has passed", func() {
		waiting := protocol.Progress{Waiting: protocol.Cause{Reason: v1alpha1.ReasonAPIKeyRefused, Message: "No."}}
		Expect(a.Progress(ctx, waiting)).To(Succeed())
		Eventually(current(a.run)).Should(haveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonAPIKeyRefused))

		By("reporting faster than the cache follows")
		for range 10 {
			Expect(a.Progress(ctx, waiting)).To(Succeed())
			Expect(a.Progress(ctx, protocol.Progress{})).To(Succeed())
			Expect(fetch(a.run).Status.Conditions).NotTo(ContainElement(HaveField("Type", v1alpha1.ConditionAgentWaiting)))
		}
		Eventually(current(a.run)).Should(haveCondition(v1alpha1.ConditionStalled, metav1.ConditionFalse, v1alpha1.ReasonWorking))
	})
})
