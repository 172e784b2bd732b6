package tool_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("A reply", func() {
	const call = `{"name": "read_file", "arguments": {"path": "a"}}`
	names := []string{"read_file", "git__log"}

	DescribeTable("is a call written as text", func(reply string) {
		Expect(tool.IsCallAsText(reply, names)).To(BeTrue())
	},
		Entry("bare", call),
		Entry("in a list in tags", "<tool_call>["+call+"]</tool_call>"),
		Entry("after words", "I will read it. <tool_call>\n"+call+"\n</tool_call>"),
		Entry("in a fence after words", "I will read it:\n```json\n"+call+"\n```\n"),
		Entry("before a made-up result", call+"\nThe file says hello."),
		Entry("after reasoning", "<think>Hm.</think>\n"+call+" Done."),
		Entry("with broken JSON", `<tool_call>[{"name": "read_file", "arguments": {"path": "a`),
		Entry("with parameters", `<|python_tag|>{"type": "function", "name": "git__log", "parameters": {}}`),
		Entry("as XML", "<tool_call>\n<function=read_file>\n<parameter=path>a</parameter>\n</function>"),
		Entry("as Python", `[read_file(path="a")]`),
		Entry("after a special token", `[TOOL_CALLS]read_file[ARGS]{"path": "a"}`),
	)

	DescribeTable("is an answer", func(reply string) {
		Expect(tool.IsCallAsText(reply, names)).To(BeFalse())
	},
		Entry("that names a tool", "read_file failed (twice)"),
		Entry("that quotes a call in a sentence", `I called read_file(path="a")`),
		Entry("that explains a call", "A call looks like this:\n```json\n"+call+"\n```\nIt reads a file."),
		Entry("that is a call of something else", `{"name": "get_weather", "arguments": {}}`),
		Entry("that is other JSON", `{"name": "read_file", "calls": 3}`),
	)
})
