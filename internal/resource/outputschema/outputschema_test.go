package outputschema_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/resource/outputschema"
)

func TestOutputSchema(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "OutputSchema")
}

const counted = `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}`

func extract(raw, answer string) (string, error) {
	GinkgoHelper()
	schema, err := outputschema.Compile([]byte(raw))
	Expect(err).To(Succeed())
	result, err := schema.Extract(answer)
	return string(result), err
}

var _ = DescribeTable("An answer is taken",
	func(schema, answer, want string) { Expect(extract(schema, answer)).To(Equal(want)) },
	Entry("with its digits and nulls", counted, `{ "n": 123456789012345678901234, "a": null }`, `{"n":123456789012345678901234,"a":null}`),
	Entry("from a fence", counted, "Here:\n```json\n{\"n\": 1}\n```\nBye.", `{"n":1}`),
	Entry("from the last fence", counted, "```\n{\"n\": 1}\n```\nNo:\n```\n{\"n\": 2}\n```", `{"n":2}`),
	Entry("from prose with brackets", counted, `See [1] and {x. So {"n": 1, "s": "}\"{"} it is.`, `{"n":1,"s":"}\"{"}`),
	Entry("as an array", `{"type": "array"}`, `As [1] says: [1, 2].`, `[1,2]`),
	Entry("as a string", `{"type": "string"}`, `"a {\"b\"}"`, `"a {\"b\"}"`),
	Entry("as a number on its own line", `{"type": "integer"}`, "After 3 tries:\n42", `42`),
	Entry("as an empty array on its own line", `{"type": "array"}`, "None in rows[0]:\n[]", `[]`),
	Entry("from a fence after one of code", counted, "```go\nf({\"n\": 1000})\n```\nSo:\n```json\n{\"n\": 1}\n```", `{"n":1}`),
	Entry("and not a draft in the reasoning", counted, `<think>Maybe {"n": 1000}.</think>{"n": 1}`, `{"n":1}`),
	Entry("and not a draft in reasoning that the template opened", counted, "Maybe {\"n\": 1000}.\n</think>\nSo {\"n\": 1}", `{"n":1}`),
	Entry("with a tag in it", counted, `So {"n": 1, "s": "</think>"}`, `{"n":1,"s":"</think>"}`),
	Entry("without the schema's defaults", `{"properties": {"sort": {"required": ["field"], "properties": {"direction": {"default": "asc"}}}}}`, `{}`, `{}`),
	Entry("as null", `{"type": "null"}`, `null`, `null`),
)

var _ = DescribeTable("An answer is refused",
	func(schema, answer, why string) {
		Expect(extract(schema, answer)).Error().To(MatchError(ContainSubstring(why)))
	},
	Entry("if empty", counted, "", "no JSON"),
	Entry("for a wrong type", counted, `{"n": "1"}`, `"integer"`),
	Entry("for a missing field", counted, `It is {"m": 1}.`, "required"),
	Entry("if only a part fits", counted, `So: {"a": {"n": 1}}`, "required"),
	Entry("if only a part is whole", counted, `{"a": 1,, "b": {"n": 1}`, "not valid JSON"),
	Entry("if only a draft fits", counted, "```json\n{\"n\": 1}\n```\nNo:\n```json\n{\"n\": 2,}\n```", "not valid JSON"),
	Entry("if only a citation fits", `{"type": "array", "items": {"type": "integer"}}`, `As [1] says: ["a", "b"]`, `"integer"`),
	Entry("if only a scrap of code is an object", `{"type": "object"}`, "I made it an interface{}, not `{}`.", "no JSON"),
	Entry("if only a scrap of code is an array", `{"type": "array"}`, `I made rows[0] and f()["a"] a []string.`, "no JSON"),
	Entry("for a repeated key", counted, `{"n": "x", "n": 1}`, "duplicate"),
	Entry("for a number in a sentence", `{"type": "integer"}`, "Step 1 failed.", "no JSON"),
	Entry("for its size", `{}`, `"`+strings.Repeat("x", outputschema.MaxResult)+`"`, "files"),
)

var _ = It("refuses a schema with a misspelt keyword", func() {
	Expect(outputschema.Compile([]byte(`{"requird": ["n"]}`))).Error().To(MatchError(ContainSubstring("requird")))
})
