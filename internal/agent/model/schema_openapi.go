package model

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// openAPIKeywords are the schema keywords that Gemini knows. Gemini rejects a request with any other keyword.
var openAPIKeywords = []string{
	"type", "title", "description", "nullable", "default", "enum", "anyOf", "properties", "required", "minProperties", "maxProperties",
	"items", "minItems", "maxItems", "minLength", "maxLength", "pattern", "minimum", "maximum",
}

// maxReferences bounds how much a schema can grow when its references are inlined.
const maxReferences = 200

// openAPIConverter turns a JSON Schema into the closest schema that Gemini accepts.
type openAPIConverter struct {
	root gjson.Result
	// open holds the references that are being inlined. followed counts all references so far.
	open     []string
	followed int
}

func (c *openAPIConverter) convert(schema object, depth int) object {
	if depth > maxSchemaDepth {
		return nil
	}
	defer func(outer []string) { c.open = outer }(c.open)
	c.inline(&schema)
	if choices := schema.take("oneOf"); choices.IsArray() {
		schema.setDefault("anyOf", choices.Raw)
	}
	singleType(&schema)
	stringEnum(&schema)
	knownRequired(&schema)
	if schema.get("type").Str == "array" && !schema.get("items").IsObject() {
		schema.set("items", "{}")
	}
	schema = slices.DeleteFunc(schema, func(m member) bool { return !slices.Contains(openAPIKeywords, m.name) })
	schema.rewriteSubschemas(func(sub gjson.Result) string { return c.convert(membersOf(sub), depth+1).String() })
	return schema
}

// inline merges the targets of $ref and allOf into the schema. For a recursive reference, it keeps only the type.
func (c *openAPIConverter) inline(schema *object) {
	for {
		parts := schema.take("allOf").Array()
		if ref := schema.take("$ref"); ref.Exists() {
			target := resolve(c.root, ref.Str)
			c.followed++
			if c.followed <= maxReferences && !slices.Contains(c.open, ref.Str) {
				c.open, parts = append(c.open, ref.Str), append(parts, target)
			} else if kind := target.Get("type"); kind.Exists() {
				schema.setDefault("type", kind.Raw)
			}
		}
		if len(parts) == 0 {
			return
		}
		for _, part := range parts {
			schema.addProperties(part)
			for _, m := range membersOf(part) {
				schema.setDefault(m.name, m.json)
			}
		}
	}
}

// singleType rewrites a list of types with nullable and anyOf.
func singleType(schema *object) {
	if !schema.get("type").IsArray() {
		return
	}
	var choices []string
	for _, kind := range schema.take("type").Array() {
		if kind.Str == "null" {
			schema.set("nullable", "true")
		} else {
			choices = append(choices, `{"type":`+kind.Raw+"}")
		}
	}
	if len(choices) == 1 {
		schema.set("type", gjson.Get(choices[0], "type").Raw)
	} else if len(choices) > 1 {
		schema.setDefault("anyOf", list(choices))
	}
}

// stringEnum keeps an enum whose values are all strings. It moves any other enum into the description.
func stringEnum(schema *object) {
	if only := schema.take("const"); only.Exists() {
		schema.set("enum", list([]string{only.Raw}))
	}
	enum := schema.get("enum")
	switch {
	case !enum.Exists():
	case slices.ContainsFunc(enum.Array(), func(value gjson.Result) bool { return value.Str == "" }):
		schema.take("enum")
		schema.set("description", quote(strings.TrimSpace(schema.get("description").Str+" One of "+enum.Raw+".")))
	default:
		schema.setDefault("type", `"string"`)
	}
}

// knownRequired removes from "required" the properties that the schema does not define.
func knownRequired(schema *object) {
	properties := membersOf(schema.get("properties"))
	var known []string
	for _, name := range schema.take("required").Array() {
		if properties.index(name.Str) >= 0 {
			known = append(known, name.Raw)
		}
	}
	if known != nil {
		schema.set("required", list(known))
	}
}
