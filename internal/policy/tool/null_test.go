package tool_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = DescribeTable("null counts as omitted unless the schema accepts it",
	func(describe func(schema string) (tool.Tool, error)) {
		t, err := describe(`{"type": "object", "required": ["id"],
			"$defs": {"page": {"type": "object", "required": ["from"], "properties": {"from": {"type": "integer"}, "to": {"type": "integer"}}}},
			"properties": {"id": {"type": "string"}, "size": {"type": "integer", "default": 10}, "sort": {"enum": ["up"]},
				"owner": {"type": ["string", "null"]}, "any": {}, "page": {"$ref": "#/$defs/page"},
				"pages": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/page"}}, {"type": "null"}]}}}`)
		Expect(err).To(Succeed())
		Expect(t.Prepare(parse(`{"id": "a", "size": null, "sort": null, "owner": null, "any": null, "page": null, "pages": null}`))).
			To(Equal(parse(`{"id": "a", "size": 10, "owner": null, "any": null, "pages": null}`)))
		Expect(t.Prepare(parse(`{"id": "a", "pages": [{"from": 1, "to": null}]}`))).To(Equal(parse(`{"id": "a", "size": 10, "pages": [{"from": 1}]}`)))
		Expect(t.Prepare(parse(`{"id": null}`))).Error().To(MatchError(ContainSubstring(`"id" is required and cannot be null`)))
		Expect(t.Prepare(parse(`{"id": "a", "page": {"from": null}}`))).Error().To(MatchError(ContainSubstring(`"page.from" is required`)))
	},
	Entry("for a custom tool", customTool),
	Entry("for an MCP tool", mcpTool),
)
