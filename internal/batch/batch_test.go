package batch_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/batch"
)

func TestBatch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Batch")
}

type items = []v1alpha1.BatchItem

func parse(key, content string) (items, error) {
	return batch.Parse([]byte(content), v1alpha1.ItemsSource{ConfigMapKeyRef: v1alpha1.ConfigMapKeyReference{Key: key}})
}

// utf16 takes Latin-1.
func utf16(s string) string {
	encoded := []byte{0xff, 0xfe}
	for _, r := range s {
		encoded = append(encoded, byte(r), 0)
	}
	return string(encoded)
}

func compile(source string) (*batch.Template, field.ErrorList) {
	GinkgoHelper()
	var template v1alpha1.RunTemplate
	Expect(yaml.UnmarshalStrict([]byte(source), &template)).To(Succeed())
	return batch.Compile(template, field.NewPath("template"))
}

var _ = Describe("A file of items", func() {
	DescribeTable("is read", func(key, content string) {
		Expect(parse(key, content)).To(Equal(items{{"name": "é", "v": "1.10"}, {"name": "a,b;c", "v": ""}}))
	},
		Entry("as JSON", "a.json", `[{"name": "é", "v": 1.10}, {"name": "a,b;c", "v": null}]`),
		Entry("as JSON Lines", "items", "{\"name\": \"é\", \"v\": 1.10}\r\n\n{\"name\": \"a,b;c\", \"v\": \"\"}"),
		Entry("as YAML", "items", "# all\n- {name: é, v: 1.10}\n---\n- name: a,b;c\n  v:\n"),
		Entry("as CSV", "items", "name,v\né,1.10\n\"a,b;c\",\n"),
		Entry("with a mark, and empty rows and columns", "a.CSV", "\ufeffname, v,\r\né,1.10,\r\n,,\r\n\"a,b;c\",,\r\n"),
		Entry("with semicolons, in Windows-1252", "a.csv", "name;v\r\n\xe9;1.10\r\n\"a,b;c\";\r\n"),
		Entry("with a named separator", "a.csv", "sep=|\nname|v\né|1.10\na,b;c|\n"),
		Entry("with a Macintosh's line ends", "a.csv", "name\tv\ré\t1.10\ra,b;c\t"),
		Entry("with one that a spreadsheet has saved again", "a.csv", "\ufeffSEP=;;\r\nname;v\r\né;1.10\r\n\"a,b;c\";\r\n"),
		Entry("with empty cells left out", "a.csv", "name,v\r\né,1.10, \r\n\"a,b;c\"\r\n"),
		Entry("in UTF-16", "a.txt", utf16("name\tv\né\t1.10\na,b;c\t\n")),
	)

	DescribeTable("keeps a value as it is written", func(key, content, name, value string) {
		Expect(parse(key, content)).To(ConsistOf(HaveKeyWithValue(name, value)))
	},
		Entry(nil, "a.csv", "a,b\r\"1\n\"\"2\"\"\",3\r", "a", "1\n\"2\""),
		Entry(nil, "a.csv", "name;price, net\nx;1,5\n", "price, net", "1,5"),
		Entry(nil, "a.yaml", "- a: no", "a", "no"),
		Entry(nil, "a.yaml", "- a: 010", "a", "010"),
		Entry(nil, "a.yaml", "- <<: {a: 2026-01-02}", "a", "2026-01-02"),
		Entry(nil, "a.jsonl", "\ufeff{\"a\": 9007199254740993}", "a", "9007199254740993"),
	)

	DescribeTable("is refused with the cause", func(key, content, says string) {
		Expect(parse(key, content)).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, "a.json", `[{"a": [1]}]`, "write it as text"),
		Entry(nil, "a.jsonl", "{}\n7", "item 1 is not an object"),
		Entry(nil, "a.jsonl", "{}\nnull", "item 1 is not an object"),
		Entry(nil, "a.json", `[{"a": "1", "a": "2"}]`, `duplicate field "a"`),
		Entry(nil, "a.yaml", "- a: b\n-\n", "item 1 is empty"),
		Entry("with too many cells", "a.csv", "a,b,c,d,e,f,g,h,i,j,k"+strings.Repeat("\nx", 100_000), "rows of 11 columns"),
		Entry(nil, "a.yaml", "- a: {b: c}", "values are text"),
		Entry(nil, "a.csv", "a,a\n1,2", "two columns"),
		Entry(nil, "a.csv", "a\n1,2", "no heading"),
		Entry(nil, "a.csv", "a\n\"1", "line 2"),
		Entry(nil, "a.csv", "PK\x03\x04\x00", "not text"),
	)
})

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
		Entry(nil, `{model: {identity: {serviceAccountName: "{{ item.a }}"}}}`, "one batch for each identity"),
		Entry(nil, `{fallbackModels: [{identity: {aws: {roleARN: "{{ item.a }}"}}}]}`, "fallbackModels[0].identity.aws.roleARN"),
	)

	DescribeTable("refuses items", func(given items, says string) {
		template, _ := compile(`spec: {prompt: "{{ item.repo }}"}`)
		Expect(template.Check(given)).To(MatchError(ContainSubstring(says)))
	},
		Entry("that lack a key", items{{"repo": "a"}, {"repos": "b"}}, `item 1 has no key "repo"`),
		Entry("that share a name", items{{"repo": "a", "name": "n"}, {"repo": "b", "name": "n"}}, "items 0 and 1"),
		Entry("that are too large", items{{"repo": strings.Repeat("x", 3<<20)}}, "too large"),
		Entry("that are too many", make(items, batch.MaxItems+1), "split them"),
	)
})

var _ = It("Indexes are written as ranges", func() {
	set, err := batch.ParseIndexes("7,0-2,3,9-10")
	Expect(err).To(Succeed())
	Expect(set.String()).To(Equal("0-3,7,9-10"))
	Expect(batch.ParseIndexes("0-99999999")).Error().To(HaveOccurred())
})
