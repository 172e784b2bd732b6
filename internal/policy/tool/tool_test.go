package tool_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/tool"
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
	args, err := tool.ParseArgs([]byte(object))
	Expect(err).To(Succeed())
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
	Expect(builtin(tool.ReadFile).Prepare(parse(`{"path": "a", "limit": 2}`))).To(HaveLen(2))
})

var _ = DescribeTable("accepts what models give for an argument that they do not need", func(name, given, prepared string) {
	Expect(builtin(name).Prepare(parse(given))).To(Equal(parse(prepared)))
},
	Entry("zero", tool.ReadFile, `{"path": "a", "offset": 0, "limit": 0}`, `{"path": "a", "offset": 0, "limit": 0}`),
	Entry("null", tool.RunPython, `{"code": "1", "escalate": null, "timeout_seconds": null}`, `{"code": "1", "timeout_seconds": 120}`),
)

var _ = It("shows a model the required arguments first, in their order", func() {
	Expect(json.Marshal(builtin(tool.EditFile).Parameters())).To(MatchRegexp(`"path":.*"old_text":.*"new_text":.*"replace_all":`))
})

var _ = It("says which arguments a tool takes when it refuses others", func() {
	Expect(builtin(tool.ReadFile).Prepare(parse(`{"file": "a"}`))).Error().To(MatchError(
		HaveSuffix(`"path" is missing, so add it; it takes path (string, required), limit (integer, optional), offset (integer, optional)`)))
})

var _ = DescribeTable("Prepare names the tool and the argument",
	func(name, object, argument string) {
		Expect(builtin(name).Prepare(parse(object))).Error().To(MatchError(MatchRegexp(name + ".*" + argument + ".*; it takes")))
	},
	Entry("missing", tool.WriteFile, `{"path": "a"}`, "content"),
	Entry("null", tool.WriteFile, `{"path": "a", "content": null}`, "content"),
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

var _ = It("keeps the digits of a large whole number", func() {
	Expect(parse(`{"id": 9007199254740993, "n": [2.0, 2.5]}`)).To(Equal(tool.Args{"id": int64(9007199254740993), "n": []any{int64(2), 2.5}}))
})

var _ = Describe("A custom tool's schema", func() {
	custom := tool.Tool{Name: "t", Program: &tool.Program{}}

	It("fills in defaults at any depth, and may describe a tree", func() {
		t, err := custom.WithParameters([]byte(`{"type": "object", "$defs": {"node": {"type": "array", "items": {"$ref": "#/$defs/node"}}},
			"properties": {"tree": {"$ref": "#/$defs/node"}, "page": {"type": "object", "properties": {"size": {"default": 10}}}}}`))
		Expect(err).To(Succeed())
		given := parse(`{"tree": [[]], "page": {}}`)
		Expect(t.Prepare(given)).To(Equal(parse(`{"tree": [[]], "page": {"size": 10}}`)))
		Expect(given["page"]).To(BeEmpty())
		Expect(t.Prepare(parse(`{"tree": [1]}`))).Error().To(HaveOccurred())
	})

	DescribeTable("is refused", func(schema, problem string) {
		Expect(custom.WithParameters([]byte(schema))).Error().To(MatchError(ContainSubstring(problem)))
	},
		Entry("for anything but an object", `{"type": "string"}`, "type: object"),
		Entry("with a misspelt keyword", `{"type": "object", "properties": {"a": {"maxLenght": 1}}}`, `"maxLenght"`),
		Entry("with a misspelt type", `{"type": "object", "properties": {"a": {"type": "int"}}}`, `"int"`),
		Entry("with a bad pattern", `{"type": "object", "properties": {"a": {"pattern": "("}}}`, "not a usable"),
		Entry("with a remote reference", `{"type": "object", "$ref": "http://127.0.0.1/s"}`, "own definitions"),
		Entry("with a reference that never ends", `{"type": "object", "$ref": "#/$defs/a", "$defs": {"a": {"not": {"$ref": "#/$defs/a"}}}}`, "made of references"),
	)
})
