package model

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// maxSchemaDepth bounds the work on an untrusted schema. Deeper subschemas are replaced with {}.
const maxSchemaDepth = 32

// sanitizeSchema loosens a tool's schema until the provider accepts it. Validation is not weakened: this schema only guides
// the model, and each call is validated against the original.
func sanitizeSchema(parameters json.RawMessage, dialect provider.Dialect) json.RawMessage {
	root := gjson.ParseBytes(parameters)
	schema := membersOf(root)
	// OpenAI and Anthropic want a plain object at the top.
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		for _, branch := range schema.take(keyword).Array() {
			schema.addProperties(branch)
			schema.addProperties(resolve(root, membersOf(branch).get("$ref").Str))
		}
	}
	schema.take("not")
	schema.take("enum")
	schema.set("type", `"object"`)
	schema.setDefault("properties", "{}")

	if dialect.OpenAPISchemas {
		converter := openAPIConverter{root: root}
		return json.RawMessage(converter.convert(schema, 0).String())
	}
	return json.RawMessage(simplifySchema(schema, dialect.RefusedKeywords, 0).String())
}

// simplifySchema drops the refused keywords, and gives each array the "items" that OpenAI requires.
func simplifySchema(schema object, refused []string, depth int) object {
	if depth > maxSchemaDepth {
		return nil
	}
	for _, keyword := range refused {
		schema.take(keyword)
	}
	if slices.ContainsFunc(schema.get("type").Array(), func(t gjson.Result) bool { return t.Str == "array" }) {
		schema.setDefault("items", "{}")
	}
	schema.rewriteSubschemas(func(sub gjson.Result) string {
		if !sub.IsObject() {
			return sub.Raw
		}
		return simplifySchema(membersOf(sub), refused, depth+1).String()
	})
	return schema
}

// resolve follows a $ref within the schema. It returns an empty result for an external or dangling reference.
func resolve(root gjson.Result, ref string) gjson.Result {
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return gjson.Result{}
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range steps[1:] {
		root = root.Get(gjson.Escape(unescape.Replace(step)))
	}
	return root
}

func (o *object) addProperties(from gjson.Result) {
	properties := membersOf(o.get("properties"))
	for _, m := range membersOf(from.Get("properties")) {
		properties.setDefault(m.name, m.json)
	}
	if properties != nil {
		o.set("properties", properties.String())
	}
}

// rewriteSubschemas replaces each direct subschema. It descends only through schema keywords, so that a property or a
// default value with a keyword's name is left alone.
func (o object) rewriteSubschemas(rewrite func(gjson.Result) string) {
	for i, m := range o {
		value := gjson.Parse(m.json)
		switch m.name {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named := membersOf(value)
			for j := range named {
				named[j].json = rewrite(gjson.Parse(named[j].json))
			}
			o[i].json = named.String()
		case "items", "prefixItems", "contains", "additionalProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			if !value.IsArray() {
				o[i].json = rewrite(value)
				continue
			}
			var subs []string
			for _, sub := range value.Array() {
				subs = append(subs, rewrite(sub))
			}
			o[i].json = list(subs)
		}
	}
}
