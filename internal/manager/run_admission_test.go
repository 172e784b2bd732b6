package manager_test

import (
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("Admission of a run", func() {
	const server = `name: "custom:test", baseURL: "http://127.0.0.1:1/v1"`

	DescribeTable("refuses bad input with the field and the fix",
		func(spec string, says ...string) {
			for _, validation := range []client.FieldValidation{"Strict", "Ignore"} {
				Expect(admin.Create(ctx, parse(runYAML("bad", spec)), validation)).To(failWith(says...))
			}
		},
		Entry("no prompt", "model: {"+server+"}", "spec.prompt", "write the task"),
		Entry("a blank prompt", `prompt: " ", model: {`+server+"}", "spec.prompt", "write the task"),
		Entry("no model", "prompt: Work.", "spec.model.name", "such as openai:"),
		Entry("an unknown provider", `prompt: Work., model: {name: "opnai:x"}`, "spec.model.name", "use one of anthropic"),
		Entry("no provider", `prompt: Work., model: {name: gpt-4o}`, "spec.model.name", "write it like openai:"),
		Entry("no address", `prompt: Work., model: {name: "custom:x"}`, "spec.model.baseURL"),
		Entry("no key", `prompt: Work., model: {name: "openai:x"}`, "spec.model.apiKeySecretRef", "needs an API key"),
		Entry("a temperature out of range", "prompt: Work., model: {temperature: 3, "+server+"}", "spec.model.temperature", "less than or equal to 2"),
		Entry("a file outside the workspace", task+", workspace: {files: {../x: a}}", "spec.workspace.files[../x]", "within the workspace"),
		Entry("an absolute file", task+", workspace: {files: {/etc/x: a}}", "spec.workspace.files[/etc/x]", "relative to the workspace"),
		Entry("a file that is not text", task+", workspace: {files: {x: 1}}", "spec.workspace.files", "string"),
		Entry("a binary file that is not base64", task+`, workspace: {binaryFiles: {x: "a b"}}`, "spec.workspace.binaryFiles.x", "type byte"),
		Entry("a mode without its leading 0", task+", workspace: {files: {x: a}, fileModes: {x: 755}}", "spec.workspace.fileModes[x]", "leading 0"),
		Entry("an output outside the workspace", task+", outputs: {paths: [out, ..]}", "spec.outputs.paths[1]", "within the workspace"),
		Entry("a policy that cannot exist", task+", policyRef: {name: My Policy}", "spec.policyRef.name", "lower-case"),
		Entry("a time in days", task+", limits: {activeTime: 2d}", "spec.limits.activeTime", "such as 90s"),
		// One stored run that the manager cannot decode would stop it from listing any.
		Entry("a time that overflows", task+", limits: {activeTime: 999999h999999h999999h}", "spec.limits.activeTime"),
		Entry("turns that overflow", task+", limits: {turns: 3000000000}", "spec.limits.turns"),
		Entry("tokens that overflow", task+", limits: {tokens: 10000000000000000000}", "spec.limits.tokens"),
	)

	It("takes a name as long as a label, and no longer", func() {
		name := strings.Repeat("a", 63)
		Expect(apply(runYAML(name+"a", task))).To(failWith("metadata.name", "shorten it to 63"))
		Expect(startRun(name).ask().approval.Labels).To(HaveKeyWithValue(v1alpha1.RunLabel, name))
	})

	It("has kubectl name a misspelt field", func() {
		Expect(apply(runYAML("typo", task+", policyref: {name: strict}"))).To(failWith(`unknown field "spec.policyref"`))
	})

	It("accepts each sample without a warning", func() {
		samples, err := filepath.Glob(root + "/config/samples/*.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(samples).NotTo(BeEmpty())
		for _, sample := range samples {
			if sample == onboardingSample {
				continue
			}
			// A dry run, as a stored guardrail would hold for the other specs too.
			Expect(kubectl("", "apply", "--dry-run=server", "--warnings-as-errors", "-f", sample)).To(ContainSubstring("created"))
		}
	})

	It("shows that the manager has not seen a new run", func() {
		run := parse(runYAML("new", task))
		Expect(admin.Create(ctx, run)).To(Succeed())
		Expect(run.Object["status"]).To(HaveKeyWithValue("observedGeneration", BeEquivalentTo(-1)))
		Eventually(current(&v1alpha1.AgentRun{ObjectMeta: named("new")})).Should(HaveField("Status.ObservedGeneration", BeEquivalentTo(1)))
	})

	DescribeTable("hands the temperature to the agent as it was written",
		func(written string, want float64) {
			Expect(apply(runYAML("warm", "prompt: Work., model: {temperature: "+written+", "+server+"}"))).To(Succeed())
			a := newAgent(&v1alpha1.AgentRun{ObjectMeta: named("warm")})
			Expect(a.Start(ctx, started)).To(Succeed())
			Expect(a.sync("").Spec.Model.Temperature).To(HaveValue(Equal(want)))
		},
		Entry("zero", "0", 0.0),
		Entry("a fraction", "0.2", 0.2),
	)

	DescribeTable("keeps the spec as it was created",
		func(change, field string) {
			run := createRun("fixed", "policyRef: {name: strict}", "workspace: {files: {a: one}}", "cancel: true")
			Expect(patch(admin, run, "spec: {"+change+"}")).To(failWith(field, "create a new AgentRun"))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "prompt: Other.", "spec.prompt"),
		Entry(nil, "instructions: Other.", "spec.instructions"),
		Entry(nil, "model: {temperature: 0}", "spec.model"),
		Entry(nil, "policyRef: {name: lax}", "spec.policyRef"),
		Entry(nil, "policyRef: null", "spec.policyRef"),
		Entry(nil, "unattended: true", "spec.unattended"),
		Entry(nil, "parallelToolCalls: true", "spec.parallelToolCalls"),
		Entry(nil, "workspace: {files: {a: two}}", "spec.workspace"),
		Entry(nil, "workspace: null", "spec.workspace"),
		Entry(nil, "outputs: {paths: []}", "spec.outputs"),
		Entry(nil, "cancel: false", "spec.cancel"),
		Entry(nil, "cancel: null", "spec.cancel"),
	)

	It("lets labels change, and limits within their bounds", func() {
		run := createRun("bounded", "limits: {turns: 1}")
		Expect(patch(admin, run, "spec: {limits: {turns: 3000000000}}")).To(failWith("spec.limits.turns"))
		Expect(patch(admin, run, "{metadata: {labels: {team: a}}, spec: {limits: {turns: 9, activeTime: 2h}}}")).To(Succeed())
		Expect(fetch(run).Spec.Limits.Turns).To(BeEquivalentTo(9))
	})

	DescribeTable("lets a typed client cancel a run that spells out empty values",
		func(spec string) {
			Expect(admin.Create(ctx, parse(runYAML("spelt", spec)))).To(Succeed())
			run := newAgent(&v1alpha1.AgentRun{ObjectMeta: named("spelt")}).run
			run.Spec.Cancel = true
			Expect(admin.Update(ctx, run)).To(Succeed())
			Eventually(current(run)).Should(havePhase(v1alpha1.RunCancelled))
		},
		Entry("scalars", task+`, unattended: false, parallelToolCalls: false, cancel: false, instructions: ""`),
		Entry("blocks", task+", workspace: {}, outputs: {}, limits: {}"),
		Entry("collections", task+", workspace: {files: {}}, outputs: {paths: []}"),
		Entry("nulls", task+", workspace: {files: null}, outputs: null, policyRef: null"),
		Entry("empty files", task+`, workspace: {files: {a: "", b: null}}`),
		Entry("binary files and modes", task+`, workspace: {binaryFiles: {a: "AP8=", b: null}, fileModes: {}}`),
		Entry("numbers", "prompt: Work., limits: {activeTime: 90m}, model: {temperature: 0, "+server+"}"),
	)
})
