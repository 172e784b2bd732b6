package manager_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("Admission of a policy", func() {
	gating := func(rule string) string {
		return "gating: {default: block, rules: [{tools: [write_file], " + rule + "}]}"
	}
	withRule := func(rule string) string { return "spec: {" + gating(rule) + "}" }
	narrow := gating("action: allow, inside: [out]")

	DescribeTable("refuses a mistake that would widen a rule, however it is sent",
		func(body string, says ...string) {
			bad := manifest(v1alpha1.ToolPolicyKind, "rules", body)
			sendEveryWay := func() {
				GinkgoHelper()
				Expect(apply(bad)).To(failWith(says...))
				Expect(apply(bad, "--validate=false")).To(failWith(says...))
				Expect(apply(bad, "--server-side", "--force-conflicts")).To(failWith(says...))
			}
			By("creating")
			Expect(admin.Create(ctx, parse(bad), client.FieldValidation("Ignore"))).To(failWith(says...))
			sendEveryWay()

			By("updating")
			Expect(apply(policyYAML("rules", narrow))).To(Succeed())
			sendEveryWay()
			Expect(fetch(&v1alpha1.ToolPolicy{ObjectMeta: named("rules")}).Generation).To(BeEquivalentTo(1))
		},
		Entry("a misspelt key", withRule("action: allow, insdie: [out]"), "spec.gating.rules[0].insdie", `did you mean "inside"?`),
		Entry("a bare key", withRule("action: allow, inside: null"), "spec.gating.rules[0].inside", "give it one, or remove it"),
		Entry("an empty list", withRule("action: allow, inside: []"), "spec.gating.rules[0].inside", "add to it, or remove it"),
		Entry("a wrong action", withRule("action: alow"), "spec.gating.rules[0].action", `did you mean "allow"?`),
		Entry("a block outside spec", "spec: {profile: secure}\n"+narrow, "gating", "indented under spec"),
		Entry("rules outside gating", "spec:\n  gating:\n  rules: [{tools: [read_file], action: block}]", "spec.gating", "spec.rules", "unknown key"),
	)

	DescribeTable("refuses other bad input with the field and the fix",
		func(spec string, says ...string) {
			Expect(admin.Create(ctx, parse(policyYAML("bad", spec)), client.FieldValidation("Ignore"))).To(failWith(says...))
		},
		Entry("an unknown tool", "gating: {rules: [{tools: [write_fil], action: block}]}", "rules[0].tools[0]", `did you mean "write_file"?`),
		Entry("a path that escapes", gating("action: allow, inside: [../x]"), "rules[0].inside[0]", "within the workspace"),
		Entry("a path that is not in a list", gating("action: allow, inside: out"), "rules[0].inside", "must be a list"),
		Entry("an unknown profile", "profile: read-only", "spec.profile", `did you mean "readonly"?`),
		Entry("a time in days", "approvals: {timeout: 2d}", "spec.approvals.timeout", "unknown unit"),
		Entry("a test that fails", narrow+", tests: [{tool: write_file, args: {path: a}, expect: allow}]", "spec.tests[0]", "change the rules or the test"),
	)

	// The API server takes a null in a merge patch as a removal, before any webhook sees it.
	DescribeTable("refuses a patch that drops a narrowing key, unless it says why", func(kind string) {
		spec := "spec: {sandbox: {hidden: [.env]}, " + narrow + "}"
		policy := parse(manifest(kind, "widened", spec))
		if kind == v1alpha1.ClusterToolPolicyKind {
			policy = parse(manifest(kind, "widened", strings.Replace(spec, "{", "{namespaceSelector: {matchLabels: {no-such: label}}, ", 1)))
		}
		Expect(admin.Create(ctx, policy)).To(Succeed())
		DeferCleanup(func() { Expect(admin.Delete(ctx, policy)).To(Succeed()) })
		because := func(why string) string {
			return "metadata: {annotations: {" + v1alpha1.WidenAnnotation + ": " + why + "}}\n"
		}
		const unhide = "spec: {sandbox: {hidden: null}}"

		Expect(patch(admin, policy, withRule("action: allow, inside: null"))).To(failWith("spec.gating.rules[0].inside", v1alpha1.WidenAnnotation))
		Expect(patch(admin, policy, unhide)).To(failWith("spec.sandbox.hidden", v1alpha1.WidenAnnotation))
		Expect(patch(admin, policy, because("first")+withRule("action: allow"))).To(Succeed())

		By("not taking an old reason for a new one")
		Expect(patch(admin, policy, because("first")+unhide)).To(failWith("spec.sandbox.hidden"))
		Expect(patch(admin, policy, because("second")+unhide)).To(Succeed())
	}, Entry(nil, v1alpha1.ToolPolicyKind), Entry(nil, v1alpha1.ClusterToolPolicyKind))

	It("warns of what is valid but probably not meant, at once and in the status", func() {
		Expect(kubectl(policyYAML("open", "commands: {default: approve}"), "apply", "-f", "-")).
			To(ContainSubstring("Warning: spec.commands never applies"))
		Eventually(current(&v1alpha1.ToolPolicy{ObjectMeta: named("open")})).Should(And(
			haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonValid),
			HaveField("Status.Warnings", ConsistOf(ContainSubstring("spec.commands never applies"))),
		))
	})

	It("accepts a policy without a spec, and shows that the manager has not seen it", func() {
		policy := &v1alpha1.ToolPolicy{ObjectMeta: named("empty")}
		Expect(admin.Create(ctx, policy)).To(Succeed())
		Expect(policy.Status.ObservedGeneration).To(BeEquivalentTo(-1))
		Eventually(current(policy)).Should(haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonValid))
	})

	It("enforces a stored policy with a dead entry and a failing test, and refuses only new ones", func() {
		spec := func(hidden string) string {
			return "sandbox: {hidden: [" + hidden + "]}, tests: [{tool: read_file, expect: block}]"
		}
		removeWebhooks()
		policy := createPolicy("inherited", spec("“.env”"))
		installWebhooks()
		awaitWebhooks()
		run := createRun("unpaused", "policyRef: {name: inherited}")
		Eventually(current(policy)).Should(And(
			haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonValid),
			HaveField("Status.Warnings", ConsistOf(ContainSubstring("hidden[0]"), ContainSubstring("tests[0]")))))
		Eventually(current(run)).Should(HaveField("Status.PodName", Not(BeEmpty())))

		Expect(patch(admin, policy, "spec: {"+spec("keys, “.env”")+"}")).To(Succeed())
		Expect(patch(admin, policy, "spec: {"+spec("“keys”, “.env”")+"}")).To(failWith("hidden[0]", `write "keys"`))

		restored := parse(policyYAML("restored", spec("“.env”")))
		Expect(admin.Create(ctx, restored)).To(failWith("hidden[0]"))
		restored.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: `{"metadata": {"uid": "1"}}`})
		Expect(admin.Create(ctx, restored)).To(Succeed())
	})

	It("holds up the runs of a policy that was stored without the webhooks, until it is mended", func() {
		removeWebhooks()
		policy := createPolicy("rules", gating("action: allow, inside: null"))
		installWebhooks()
		awaitWebhooks()
		run := createRun("held", "policyRef: {name: rules}")
		Eventually(current(policy)).Should(haveCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonInvalid))
		Eventually(current(run)).Should(haveCondition(v1alpha1.ConditionStuck, metav1.ConditionTrue, v1alpha1.ReasonPolicyInvalid))
		Expect(fetch(run).Status.PodName).To(BeEmpty())

		Expect(patch(admin, policy, "metadata: {labels: {team: a}}")).To(Succeed())
		Expect(patch(admin, policy, "spec: {"+narrow+"}")).To(Succeed())
		Eventually(current(policy)).Should(haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonValid))
		Eventually(current(run)).Should(HaveField("Status.PodName", Not(BeEmpty())))
	})
})
