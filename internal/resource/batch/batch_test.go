package batch_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

func TestBatch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Batch")
}

type items = []v1alpha1.BatchItem

func compile(source string) (*batch.Template, field.ErrorList) {
	GinkgoHelper()
	var template v1alpha1.RunTemplate
	Expect(yaml.UnmarshalStrict([]byte(source), &template)).To(Succeed())
	return batch.Compile(template, field.NewPath("template"))
}

var _ = Describe("A template", func() {
	It("takes an item's text as a value, once", func() {
		const hostile = "\", \"unattended\": true, \"x\": \"{{ item.secret }} $1 \\\n- a: b"
		template, faults := compile(`{metadata: {labels: {repo: "{{item.name}}"}}, spec: {prompt: 'Audit {{ item.repo url }} {{ "{{" }} x }}', deps: {id: 9007199254740993}}}`)
		Expect(faults).To(BeEmpty())
		run, err := template.Render(v1alpha1.BatchItem{"name": "api", "repo url": hostile, "secret": "no"})
		Expect(err).To(Succeed())
		Expect(run.Metadata.Labels).To(Equal(map[string]string{"repo": "api"}))
		Expect(run.Spec.Prompt).To(Equal("Audit " + hostile + " {{ x }}"))
		Expect(run.Spec.Unattended).To(BeNil())
		Expect(string(run.Spec.Deps.Raw)).To(Equal(`{"id":9007199254740993}`))
	})

	It("leaves binary files and modes alone", func() {
		template, faults := compile(`{spec: {prompt: "{{ item.a }}", workspace: {binaryFiles: {f: e3sgaXRlbS5hIH19/w==}, fileModes: {f: 0755}}}}`)
		Expect(faults).To(BeEmpty())
		run, err := template.Render(v1alpha1.BatchItem{"a": "x"})
		Expect(err).To(Succeed())
		Expect(run.Spec.Workspace.BinaryFiles).To(Equal(map[string][]byte{"f": []byte("{{ item.a }}\xff")}))
		Expect(run.Spec.Workspace.FileModes).To(Equal(map[string]int32{"f": 0o755}))
	})

	It("puts each value in its own place, also in JSON and in metadata", func() {
		template, faults := compile(`{metadata: {annotations: {z: "{{ item.a }}", "<": "{{ item.b }}"}}, spec: {prompt: '{{ "{{" }} item.a }}',
			deps: {é: ["{{ item.b }}{{ item.a }}"], Z: "{{ item.b }}"}, outputSchema: {title: "{{ item.a }}"}}}`)
		Expect(faults).To(BeEmpty())
		run, err := template.Render(v1alpha1.BatchItem{"a": `"}, {"$ref": "\`, "b": "7"})
		Expect(err).To(Succeed())
		Expect(run.Spec.Prompt).To(Equal("{{ item.a }}"))
		Expect(run.Metadata.Annotations).To(Equal(map[string]string{"z": `"}, {"$ref": "\`, "<": "7"}))
		Expect(run.Spec.Deps.Raw).To(MatchJSON(`{"é": ["7\"}, {\"$ref\": \"\\"], "Z": "7"}`))
		Expect(run.Spec.OutputSchema.Raw).To(MatchJSON(`{"title": "\"}, {\"$ref\": \"\\"}`))
	})

	DescribeTable("is refused", func(spec, says string) {
		_, faults := compile("spec: " + spec)
		Expect(faults.ToAggregate()).To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, `{prompt: "{{ repo }}"}`, "template.spec.prompt"),
		Entry(nil, `{prompt: "{{ item.repo }"}`, "not closed"),
		Entry(nil, `{workspace: {files: {"{{ item.a }}": x}}}`, "only values"),
		Entry(nil, `{verify: {command: "make {{ item.a }}"}}`, "toolbox.env"),
		Entry(nil, `{harness: {name: codex, image: "codex:{{ item.a }}"}}`, "choose the harness"),
		Entry(nil, `{model: {identity: {serviceAccountName: "{{ item.a }}"}}}`, "one batch for each identity"),
		Entry(nil, `{fallbackModels: [{identity: {aws: {roleARN: "{{ item.a }}"}}}]}`, "fallbackModels[0].identity.aws.roleARN"),
	)

	DescribeTable("refuses items", func(given items, says string) {
		template, _ := compile(`spec: {prompt: "{{ item.repo }}"}`)
		Expect(template.Check(given)).To(MatchError(ContainSubstring(says)))
	},
		Entry("that lack a key", items{{"repo": "a"}, {"repos": "b"}}, `item 1 has no key "repo"`),
		Entry("that share a name", items{{"repo": "a", "name": "n"}, {"repo": "b", "name": "n"}}, "item 0 and item 1"),
		Entry("that are too large", items{{"repo": strings.Repeat("x", 3<<20)}}, "too large"),
		Entry("that are too many", make(items, batch.MaxItems+1), "split them"),
	)
})

var _ = It("Indexes are written as ranges", func() {
	set, err := batch.ParseIndexes("7,0-2,3,9-10")
	Expect(err).To(Succeed())
	Expect(set.String()).To(Equal("0-3,7,9-10"))
	Expect(batch.ParseIndexes("")).To(BeEmpty())
	Expect(batch.ParseIndexes("0-9999")).To(HaveLen(batch.MaxItems))
	for _, invalid := range []string{"0-99999999", "10000", "3-1", "-1", "a"} {
		Expect(batch.ParseIndexes(invalid)).Error().To(HaveOccurred(), invalid)
	}
})
