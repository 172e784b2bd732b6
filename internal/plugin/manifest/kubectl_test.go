package manifest_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/resource"
)

// readAsKubectl returns each object as JSON, as read by the library behind kubectl's -f.
func readAsKubectl(content string) (objects []string, err error) {
	builder := resource.NewLocalBuilder().Unstructured().Flatten().Stream(strings.NewReader(content), "file")
	err = builder.Do().Visit(func(info *resource.Info, err error) error {
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(info.Object)
		objects = append(objects, string(encoded))
		return err
	})
	return objects, err
}

var _ = Describe("Compared with kubectl's resource.Builder, Read", func() {
	DescribeTable("gives the same policy for", func(content string) {
		objects, err := readAsKubectl(content)
		Expect(objects, err).To(HaveLen(1))
		Expect(read(content)).To(HaveExactElements(HaveField("JSON", MatchJSON(objects[0]))))
	},
		Entry("CRLF and empty documents", crlf("---\n# a\n---\n"+clean+"---\n")),
		Entry("YAML 1.1 scalars", head+"spec: [yes, off, 010, 1.0, 2026-01-02, ~, 9007199254740993]"),
		Entry("anchors and merges", head+"spec: [&r {a: 1, b: 2}, {c: 4, <<: *r, b: 3}]"),
		Entry("a List", `{"apiVersion": "v1", "kind": "List", "items": [`+asJSON+`]}`),
		Entry("a ToolPolicyList", `{"apiVersion": "gatehouse.dev/v1alpha1", "kind": "ToolPolicyList", "items": [{`+body+`}]}`),
	)

	DescribeTable("refuses what the Builder silently drops:", func(content, message string) {
		Expect(readAsKubectl(content)).To(HaveExactElements(Not(ContainSubstring("lost"))))
		Expect(read(content)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("the first of two equal keys", head+"spec: {a: lost, a: b}", "duplicate key"),
		Entry("the first of two equal keys in JSON", strings.Replace(asJSON, `"note"`, `"note": "lost", "note"`, 1), "duplicate key"),
		Entry("text that YAML takes for a tag", head+"spec:\n- !lost/**\n", "put the text in quotes"),
		Entry("a key that a merge replaces", head+"spec: {a: lost, <<: {a: b}}", `put "<<" first`),
	)

	It("counts lines from the start of the file, and not of the document", func() {
		const content = "# a\n# b\n---\na: 1\n b: c"
		Expect(readAsKubectl(content)).Error().To(MatchError(ContainSubstring("line 2:")))
		Expect(read(content)).Error().To(MatchError(ContainSubstring("line 5:")))
	})

	It("skips other tools' documents, which have no kind", func() {
		const content = "region: eu\n---\n" + clean
		Expect(readAsKubectl(content)).Error().To(MatchError(ContainSubstring("'Kind' is missing")))
		Expect(read(content)).To(HaveLen(1))
	})
})
