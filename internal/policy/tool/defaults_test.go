package tool_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func customTool(schema string) (tool.Tool, error) {
	return tool.Tool{Name: "t", Program: &tool.Program{}}.WithParameters([]byte(schema))
}

func mcpTool(schema string) (tool.Tool, error) {
	return (&tool.Server{Name: "s"}).Listed("t", "", parse(schema))
}

var _ = DescribeTableSubtree("Defaults", func(describe func(schema string) (tool.Tool, error)) {
	const (
		sort   = `"sort": {"type": "object", "required": ["field"], "properties": {"field": {}, "direction": {"default": "asc"}}}`
		nested = `"a": {"properties": {"n": {"default": 1}, "b": {"properties": {"force": {"default": true}}}}}`
	)
	prepares := func(properties, given, prepared string) {
		t, err := describe(`{"type": "object", "properties": {` + properties + `}}`)
		Expect(err).To(Succeed())
		Expect(t.Prepare(parse(given))).To(Equal(parse(prepared)))
		// The gate fills in defaults again, and must judge the same arguments that the tool gets.
		Expect(t.WithDefaults(parse(prepared))).To(Equal(parse(prepared)))
	}

	DescribeTable("create no object", prepares,
		Entry("that would lack a required field", sort, `{}`, `{}`),
		Entry("that would be valid", nested, `{}`, `{}`),
		Entry("inside one that was sent", nested, `{"a": {}}`, `{"a": {"n": 1}}`),
		Entry("in place of null", sort, `{"sort": null}`, `{}`),
	)

	DescribeTable("are filled in", prepares,
		Entry("in an object that was sent", sort, `{"sort": {"field": "id"}}`, `{"sort": {"field": "id", "direction": "asc"}}`),
		Entry("at any depth", nested, `{"a": {"n": 2, "b": {}}}`, `{"a": {"n": 2, "b": {"force": true}}}`),
		Entry("in a required object", `"a": {"required": ["b"], "properties": {"b": {"properties": {"n": {"default": 1}}}}}`, `{"a": {"b": {}}}`, `{"a": {"b": {"n": 1}}}`),
		Entry("as an object, with its own defaults", `"a": {"default": {"force": true}, "properties": {"n": {"default": 1}}}`, `{}`, `{"a": {"force": true, "n": 1}}`),
		Entry("as a list of objects", `"a": {"default": [{"force": true}]}`, `{}`, `{"a": [{"force": true}]}`),
		Entry("as a list", `"tags": {"default": ["a", 1.0]}`, `{}`, `{"tags": ["a", 1]}`),
		Entry("with all their digits", `"id": {"default": 9007199254740993}`, `{}`, `{"id": 9007199254740993}`),
		Entry("unless they are a null that the schema refuses", `"n": {"type": "integer", "default": null}`, `{}`, `{}`),
	)

	It("do not stand in for a required argument", func() {
		t, err := describe(`{"type": "object", "required": ["n"], "properties": {"n": {"default": 1}}}`)
		Expect(err).To(Succeed())
		Expect(t.Prepare(nil)).Error().To(MatchError(ContainSubstring(`"n" is missing`)))
	})
}, Entry("of a custom tool", customTool), Entry("of an MCP tool", mcpTool))

var _ = It("leaves out an MCP server's default that its own schema refuses", func() {
	t, err := mcpTool(`{"properties": {"n": {"type": "integer", "default": "10"}, "state": {"enum": ["open"], "default": ""}}}`)
	Expect(err).To(Succeed())
	Expect(t.Prepare(nil)).To(BeEmpty())
})
