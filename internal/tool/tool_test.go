package tool_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/tool"
)

func TestTool(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Tool")
}

func builtin(name string) tool.Tool {
	GinkgoHelper()
	t, found := tool.Find(tool.Builtin(), name)
	Expect(found).To(BeTrue())
	return t
}

func parse(object string) (args tool.Args) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(object), &args)).To(Succeed())
	return args
}

var _ = It("marks as file tools just those that take a path, and lets only processes escalate", func() {
	for _, t := range tool.Builtin() {
		Expect(t.OnPath).To(Equal(t.Takes(tool.PathArg)), t.Name)
		Expect(t.Takes(tool.EscalateArg)).To(Equal(t.Category == tool.Execute), t.Name)
	}
})

var _ = It("fills in defaults on a copy", func() {
	given := tool.Args{"code": "1"}
	Expect(builtin(tool.RunPython).WithDefaults(given)).To(Equal(parse(`{"code": "1", "timeout_seconds": 120}`)))
	Expect(given).To(HaveLen(1))
	Expect(builtin(tool.ListDirectory).WithDefaults(nil)).To(Equal(tool.Args{"path": "."}))
})

var _ = It("accepts valid arguments", func() {
	Expect(builtin(tool.ReadFile).Validate(parse(`{"path": "a", "limit": 2}`))).To(Succeed())
})

var _ = DescribeTable("Validate names the tool and the argument",
	func(name, object, argument string) {
		Expect(builtin(name).Validate(parse(object))).To(MatchError(And(ContainSubstring(name), ContainSubstring(argument))))
	},
	Entry("missing", tool.WriteFile, `{"path": "a"}`, "content"),
	Entry("unknown", tool.WriteFile, `{"path": "a", "content": "", "escalate": true}`, "escalate"),
	Entry("of the wrong type", tool.RunPython, `{"code": "1", "escalate": "true"}`, "escalate"),
	Entry("out of range", tool.RunCommand, `{"command": "ls", "timeout_seconds": 0}`, "timeout_seconds"),
	Entry("empty", tool.ReadFile, `{"path": ""}`, "path"),
)

var _ = It("digests what the arguments mean, not how they were written", func() {
	digest := tool.Digest(parse(`{"a": 1, "b": "x"}`))
	Expect(tool.Digest(parse(`{"b":"\u0078","a":1.0}`))).To(Equal(digest))
	Expect(tool.Digest(parse(`{"a": "1", "b": "x"}`))).NotTo(Equal(digest))
})
