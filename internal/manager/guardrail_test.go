package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// guardrailYAML selects the spec's namespace, unless that is labelled exempt.
func guardrailYAML(spec string) string {
	selector := "{matchLabels: {kubernetes.io/metadata.name: " + namespace + "}, matchExpressions: [{key: exempt, operator: DoesNotExist}]}"
	return manifest(v1alpha1.ClusterToolPolicyKind, namespace, "spec: {namespaceSelector: "+selector+", "+spec+"}")
}

func createGuardrail(spec string) *v1alpha1.ClusterToolPolicy {
	GinkgoHelper()
	Expect(apply(guardrailYAML(spec))).To(Succeed())
	guardrail := &v1alpha1.ClusterToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	DeferCleanup(func() { Expect(client.IgnoreNotFound(admin.Delete(ctx, guardrail))).To(Succeed()) })
	return guardrail
}

var _ = Describe("A ClusterToolPolicy", func() {
	const elsewhere = "prompt: Work., model: {name: 'custom:big', baseURL: 'http://127.0.0.1:1/v1'}"

	It("refuses a run on a model or a server that it does not list, in the namespaces that it selects", func() {
		guardrail := createGuardrail(`runs: {models: ["custom:small*"], baseURLs: ["https://*.example.com/*"]}`)
		Expect(apply(runYAML("a", elsewhere))).To(failWith("spec.model.name", "custom:small*", "spec.model.baseURL", "ClusterToolPolicy/"+namespace))
		Eventually(current(guardrail)).Should(haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonValid))

		Expect(kubectl("", "label", "namespace", namespace, "exempt=true")).Error().To(Succeed())
		Expect(apply(runYAML("a", elsewhere))).To(Succeed())
	})

	It("holds limits to its ceilings when a run is created and when they change, but lets any run be cancelled", func() {
		earlier := createRun("earlier", "limits: {turns: 99}")
		createGuardrail("runs: {limits: {turns: 10}}")
		Expect(apply(runYAML("a", task+", limits: {turns: 11}"))).To(failWith("spec.limits.turns", "lower it to 10"))
		Expect(patch(admin, createRun("b"), "spec: {limits: {turns: 11}}")).To(failWith("spec.limits.turns"))
		Expect(patch(admin, earlier, "spec: {cancel: true}")).To(Succeed())
	})

	It("in Audit only warns", func() {
		createGuardrail("enforcement: Audit, runs: {models: []}")
		Expect(kubectl(runYAML("a", task), "apply", "-f", "-")).To(And(ContainSubstring("Warning: in Audit"), ContainSubstring("created")))
	})

	DescribeTable("is refused when it is malformed, also without validation by the client", func(spec string, parts ...string) {
		for _, mode := range []string{"--server-side=false", "--server-side=true"} {
			Expect(apply(guardrailYAML(spec), "--validate=false", mode)).To(failWith(parts...))
		}
	},
		EntryDescription("%[1]s"),
		Entry(nil, "runs: {modles: [a]}", "spec.runs.modles", `"models"`),
		Entry(nil, "runs: {models: }", "spec.runs.models", "no value"),
		Entry(nil, "runs: {limits: {turn: 1}}", "spec.runs.limits.turn", `"turns"`),
		Entry(nil, "sandbox: {writable: }", "spec.sandbox.writable", "no value"),
		Entry(nil, "permissions: {alow: [bash]}", "spec.permissions.alow", `"allow"`),
		Entry(nil, "gating: {rules: [{tools: [bash], action: allow, when: }]}", "spec.gating.rules[0].when", "no value"),
		Entry(nil, "commands: {default: block, unparseable: block, rules: [{commands: [git], subcommand: [log], action: allow}]}", "subcommand", `"subcommands"`),
		Entry(nil, "commands: {default: block, unparseable: block, rules: [{effectsAny: [delet], action: block}]}", "effectsAny[0]", `did you mean "delete"`),
		Entry(nil, "customTools: []", "belongs in a ToolPolicy"),
	)
})

var _ = It("keeps a run's deps as they were written", func() {
	run := createRun("a", "deps: {id: 9007199254740993, nested: {empty: null}}")
	Expect(string(run.Spec.Deps.Raw)).To(Equal(`{"id":9007199254740993,"nested":{"empty":null}}`))
	Expect(patch(admin, run, "spec: {deps: {nested: {more: 1}}}")).To(failWith("spec.deps", "immutable"))
})
