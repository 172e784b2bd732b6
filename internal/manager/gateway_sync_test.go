package manager_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var _ = Describe("A started agent", func() {
	var (
		a      *agent
		policy *v1alpha1.ToolPolicy
		first  gatewayrpc.Assignment
	)
	BeforeEach(func() {
		policy = createPolicy("rules", "profile: coding")
		a = startRun("synced", "policyRef: {name: rules}")
		first = a.sync("")
	})

	// after returns the answer to a sync that was being held when a change was made. A sync that the
	// change does not wake answers with the old revision alone.
	after := func(change func() error) gatewayrpc.Assignment {
		GinkgoHelper()
		held := inBackground(func() gatewayrpc.Assignment { return a.sync(first.Revision) })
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
		Eventually(current(a.run)).Should(haveCondition(v1alpha1.ConditionStuck, metav1.ConditionTrue, v1alpha1.ReasonPolicyNotFound))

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

	It("is given the candidates for its policy apart from that, up to a limit", func() {
		createPolicy("elsewhere", "enforcement: Audit, candidateFor: {name: other}")
		var next *v1alpha1.ToolPolicy
		tried := after(func() error {
			next = createPolicy("next", "enforcement: Audit, candidateFor: {name: rules}")
			return nil
		})
		Expect(tried.Candidates).To(ConsistOf(ContainSubstring(`"name":"next"`)))
		Expect(tried.Policies).To(Equal(first.Policies))
		Expect(kubectl("", "get", "toolpolicy", "next")).To(MatchRegexp(`(?s)ENFORCEMENT.*Audit`))

		Expect(admin.Delete(ctx, next)).To(Succeed())
		Expect(a.sync(tried.Revision)).To(Equal(first))

		for _, name := range []string{"a", "b", "c", "d"} {
			createPolicy(name, "enforcement: Audit")
		}
		createPolicy("next", "enforcement: Audit, candidateFor: {name: rules}")
		Eventually(a.sync).WithArguments("").Should(HaveField("Candidates", And(HaveLen(4), ContainElement(ContainSubstring(`"name":"next"`)))))
		Eventually(func() (string, error) { return kubectl("", "get", "events") }).Should(ContainSubstring("Left out: d"))
	})

	It("is held under a glob that restricts, unless it says that it reads globs", func() {
		const rule = "spec: {gating: {default: approve, rules: [{categories: [write], inside: ['docs/**'], action: %s}]}}"
		first = after(func() error { return patch(admin, policy, fmt.Sprintf(rule, "allow")) })
		Expect(first.Hold).To(BeEmpty())
		Expect(after(func() error { return patch(admin, policy, fmt.Sprintf(rule, "block")) }).Hold).To(ContainSubstring("globs in ToolPolicy/rules"))
		Eventually(func() (string, error) { return kubectl("", "get", "events") }).Should(ContainSubstring(v1alpha1.ReasonAgentTooOld))
		assignment, _, err := a.Sync(ctx, gatewayrpc.Sync{Globs: true})
		Expect(assignment.Hold, err).To(BeEmpty())
	})

	It("is held while its policy is in Audit, and so is a new run", func() {
		held := after(func() error { return patch(admin, policy, "spec: {enforcement: Audit}") })
		Expect(held).To(And(HaveField("Hold", ContainSubstring("Remove its enforcement")), HaveField("Policies", BeEmpty())))
		for _, run := range []*v1alpha1.AgentRun{a.run, createRun("new", "policyRef: {name: rules}")} {
			Eventually(current(run)).Should(haveCondition(v1alpha1.ConditionStuck, metav1.ConditionTrue, v1alpha1.ReasonPolicyInAudit))
		}

		Expect(patch(admin, policy, "spec: {enforcement: null}")).To(Succeed())
		released, want := a.sync(held.Revision), first
		want.Revision, want.PolicyVersions = released.Revision, slices.Clone(first.PolicyVersions)
		want.PolicyVersions[0].Generation += 2
		Expect(released).To(Equal(want))
	})

	It("has its verdicts counted only for the rules that its policies have", func() {
		after(func() error {
			createPolicy("next", "enforcement: Audit, gating: {rules: [{name: no-writes, tools: [write_file], action: block}]}")
			return nil
		})
		once := v1alpha1.Verdicts{Block: 1}
		known := []v1alpha1.RuleVerdicts{{Policy: "ToolPolicy/rules", Verdicts: once}, {Policy: "ToolPolicy/next", Rule: "no-writes", Audit: true, Verdicts: once}}
		unknown := []v1alpha1.RuleVerdicts{{Policy: "ToolPolicy/rules", Rule: "no-writes", Verdicts: once}, {Policy: "ToolPolicy/made-up", Verdicts: once}}
		for range 2 {
			Expect(a.Progress(ctx, gatewayrpc.Progress{VerdictsByRule: slices.Concat(unknown, known)})).To(Succeed())
		}
		Expect(fetch(a.run).Status.VerdictsByRule).To(Equal(known))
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

	It("shows why it is waiting, until the wait ends", func() {
		waiting := gatewayrpc.Progress{Waiting: gatewayrpc.Cause{Reason: v1alpha1.ReasonAPIKeyRefused, Message: "No."}}
		Expect(a.Progress(ctx, waiting)).To(Succeed())
		Eventually(current(a.run)).Should(haveCondition(v1alpha1.ConditionStuck, metav1.ConditionTrue, v1alpha1.ReasonAPIKeyRefused))

		By("reporting faster than the cache follows")
		for range 10 {
			Expect(a.Progress(ctx, waiting)).To(Succeed())
			Expect(a.Progress(ctx, gatewayrpc.Progress{})).To(Succeed())
			Expect(fetch(a.run).Status.Conditions).NotTo(ContainElement(HaveField("Type", v1alpha1.ConditionAgentWaiting)))
		}
		Eventually(current(a.run)).Should(haveCondition(v1alpha1.ConditionStalled, metav1.ConditionFalse, v1alpha1.ReasonWorking))
	})
})
