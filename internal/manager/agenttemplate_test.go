package manager_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("An AgentTemplate", func() {
	const (
		schema   = `parameters: {required: [repo], properties: {repo: {type: string}, depth: {type: integer, default: 1000000}}}`
		prompt   = `prompt: "Audit {{ params.repo }} to {{ params.depth }}"`
		clone    = `workspace: {git: {url: "https://git.example.com/team/{{ params.repo }}"}}`
		validRun = prompt + ", " + itemModel + ", " + clone
		missed   = `{lastScheduleTime: "2020-01-01T00:00:00Z"}`
	)
	template := &v1alpha1.AgentTemplate{}
	BeforeEach(func() { template = &v1alpha1.AgentTemplate{ObjectMeta: named("audit")} })
	source := func(run string) string {
		return manifest(v1alpha1.AgentTemplateKind, "audit", "spec: {"+schema+", run: {"+run+"}}")
	}
	create := func(run string) error { return admin.Create(ctx, parse(source(run))) }
	trySchedule := func(spec string) error {
		return as("alice").Create(ctx, parse(manifest(v1alpha1.AgentScheduleKind, "nightly", `spec: {schedule: "@yearly", `+spec+"}")))
	}

	It("is refused with the reason, before the CRD's schema objects", func() {
		for run, says := range map[string]string{
			validRun + `, policyRef: {name: "{{ params.repo }}"}`:             "choose the policy",
			validRun + `, limits: {turns: "{{ params.depth }}"}`:              "only text takes a placeholder",
			validRun + `, limits: {cost: 5}`:                                  "must be in quotes",
			validRun + `, toolbox: {env: [{name: HOME, value: x}]}`:           "spec.run.toolbox.env[0].name",
			strings.Replace(validRun, "https://git", "https://me:pw@git", 1):  "holds a user",
			prompt + `, model: {name: "opnai:{{ params.repo }}"}`:             "unknown provider",
			prompt + `, model: {name: x, reasoningEffort: "{{params.repo}}"}`: "takes no placeholder",
		} {
			Expect(create(run)).To(failWith(says), run)
		}
		Expect(kubectl(source(`prompt: "{{ params.repo }}", `+itemModel), "apply", "-f", "-")).To(ContainSubstring("depth has no effect"))
	})

	It("meets the guardrails with its fixed parts at once, and with the rest when it is used", func() {
		createGuardrail(`runs: {models: ["custom:m"], gitURLs: ["https://git.example.com/team/api"]}`)
		Expect(create(strings.Replace(validRun, "custom:m", "custom:big", 1))).To(failWith("spec.run.model.name"))
		Expect(create(validRun)).To(Succeed())
		Expect(tryBatch(admin, "templateRef: {name: audit}, items: [{repo: api}, {repo: web}]")).To(failWith("spec.items[1]", "gitURLs"))
		Expect(tryBatch(admin, "templateRef: {name: audit}, items: [{repo: ../x}]")).To(failWith("item 0", `".."`))
		Expect(trySchedule("templateRef: {name: audit}, parameters: {repo: web}")).To(failWith("gitURLs"))
		Expect(trySchedule("templateRef: {name: audit}")).To(failWith("spec.parameters.repo"))
		Expect(trySchedule("batchTemplate: {spec: {templateRef: {name: audit}, parameters: {dept: 1}, items: []}}")).To(failWith(`did you mean "depth"`))
	})

	It("is waited for by a batch, which then keeps it through an edit, a deletion and a restart", func() {
		Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("repos"), Data: map[string]string{"all.csv": "name,repo,depth\na,api,\nb,web,2\n"}})).To(Succeed())
		Expect(kubectl(manifest(v1alpha1.AgentBatchKind, "audit",
			"spec: {templateRef: {name: audit}, parallelism: 1, itemsFrom: {configMapKeyRef: {name: repos, key: all.csv}}}\nstatus: {template: {run: {prompt: Forged.}}}"),
			"create", "-f", "-")).To(ContainSubstring("does not exist"))
		b := &v1alpha1.AgentBatch{ObjectMeta: named("audit")}
		Eventually(current(b)).Should(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonTemplateNotFound))

		Expect(create(validRun + ", ttlSecondsAfterFinished: 0")).To(Succeed())
		first := unfinished("Audit api to 1000000")
		Expect(first.Labels).To(HaveKeyWithValue(v1alpha1.TemplateLabel, "audit"))
		Expect(first.Spec).To(And(HaveField("Unattended", BeNil()), HaveField("TTLSecondsAfterFinished", BeNil())))
		Expect(patch(admin, b, "spec: {limits: {cost: '5'}}")).To(failWith("cannot be counted", "custom:m"))
		Expect(patch(admin, template, "spec: {run: {prompt: Changed.}}")).To(Succeed())
		Expect(admin.Delete(ctx, template)).To(Succeed())
		primary.stop()
		primary.start()
		complete(first)
		complete(unfinished("Audit web to 2"))
		Eventually(current(b)).Should(havePhase(v1alpha1.RunSucceeded))
	})

	It("holds a batch whose items it does not take", func() {
		Expect(tryBatch(admin, "templateRef: {name: audit}, items: [{repo: api}, {name: b}]")).To(Succeed())
		Expect(create(validRun)).To(Succeed())
		b := &v1alpha1.AgentBatch{ObjectMeta: named("audit")}
		Eventually(current(b)).Should(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonTemplateInvalid))
		Expect(allRuns()).To(BeEmpty())
		Expect(patch(admin, template, "spec: {parameters: {properties: {repo: {default: web}}}}")).To(Succeed())
		Eventually(allRuns).Should(HaveLen(2))
	})

	It("shows in the status of a schedule, which starts in the name of whoever gave the parameters", func() {
		Expect(trySchedule("templateRef: {name: audit}, parameters: {repository: api}")).To(Succeed())
		s := &v1alpha1.AgentSchedule{ObjectMeta: named("nightly")}
		Expect(patchStatus(s, missed)).To(Succeed())
		Eventually(current(s)).Should(haveCondition(v1alpha1.ConditionReady, "False", v1alpha1.ReasonTemplateNotFound))
		Expect(create(validRun)).To(Succeed())
		Eventually(current(s)).Should(haveCondition(v1alpha1.ConditionReady, "False", v1alpha1.ReasonTemplateInvalid))
		Expect(allRuns()).To(BeEmpty())

		Expect(patch(admin, s, "spec: {parameters: {repository: web}}")).To(failWith("spec.parameters.repository"))
		Expect(patch(as("bob"), s, "spec: {parameters: {repository: null, repo: api}}")).To(Succeed())
		run := unfinished("Audit api to 1000000")
		Expect(run.Spec.IsUnattended()).To(BeTrue())
		Expect(run.Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "bob"))
		Expect(run.Labels).To(HaveKeyWithValue(v1alpha1.TemplateLabel, "audit"))
		Expect(patch(admin, template, "spec: {description: Audits.}")).To(Succeed())
		Eventually(current(s)).Should(HaveField("Status.TemplateGeneration", int64(2)))
	})

	It("gives the runs of a schedule's batch, unattended", func() {
		Expect(create(validRun)).To(Succeed())
		Expect(trySchedule("batchTemplate: {spec: {templateRef: {name: audit}, parameters: {depth: 3}, items: [{repo: api}]}}")).To(Succeed())
		Expect(patchStatus(&v1alpha1.AgentSchedule{ObjectMeta: named("nightly")}, missed)).To(Succeed())
		Expect(unfinished("Audit api to 3").Spec.IsUnattended()).To(BeTrue())
	})
})
