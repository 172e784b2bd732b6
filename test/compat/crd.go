package compat

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// object is a part of a CRD. It is untyped, so that a change to a keyword which nobody thought of counts as a break.
type object = map[string]any

// Breaks lists the changes from a released CRD to today's that could break a stored object or a client.
func Breaks(released, today map[string]any) []string {
	var c comparison
	old, now := child(released, "spec"), child(today, "spec")
	c.same("spec", old, now, "group", "scope")
	c.same("names", child(old, "names"), child(now, "names"), "kind", "listKind", "plural", "singular")
	c.kept("names", child(old, "names"), child(now, "names"), "shortNames", "categories")
	for _, version := range list(old, "versions") {
		c.version(version.(object), list(now, "versions"))
	}
	return c.breaks
}

type comparison struct{ breaks []string }

func (c *comparison) report(at, format string, args ...any) {
	c.breaks = append(c.breaks, at+": "+fmt.Sprintf(format, args...))
}

func (c *comparison) version(old object, versions []any) {
	name := old["name"].(string)
	i := slices.IndexFunc(versions, func(v any) bool { return v.(object)["name"] == name })
	if i < 0 {
		c.report(name, "the version was removed")
		return
	}
	now := versions[i].(object)
	c.same(name, old, now, "served")
	c.kept(name, old, now, "selectableFields")
	c.same(name+" subresources", child(old, "subresources"), child(now, "subresources"), keys(child(old, "subresources"))...)
	c.schema(name, child(old, "schema", "openAPIV3Schema"), child(now, "schema", "openAPIV3Schema"))
}

func (c *comparison) schema(at string, old, now object) {
	for _, keyword := range keys(old, now) {
		was, is := old[keyword], now[keyword]
		switch keyword {
		case "description":
		case "properties":
			c.properties(at, child(old, keyword), child(now, keyword))
		case "items", "additionalProperties":
			if child(old, keyword) == nil || child(now, keyword) == nil {
				c.same(at, old, now, keyword)
			} else {
				c.schema(at+"[*]", child(old, keyword), child(now, keyword))
			}
		case "required":
			for _, name := range without(list(now, keyword), list(old, keyword)) {
				c.report(at, "%s is now required", name)
			}
		case "x-kubernetes-validations":
			for _, rule := range without(rules(now), rules(old)) {
				c.report(at, "has the new rule %s", rule)
			}
		case "enum":
			if was == nil {
				c.same(at, old, now, keyword)
			} else if is != nil {
				c.kept(at, old, now, keyword)
			}
		case "maximum", "maxLength", "maxItems", "maxProperties":
			if is != nil && (was == nil || is.(float64) < was.(float64)) {
				c.same(at, old, now, keyword)
			}
		case "minimum", "minLength", "minItems", "minProperties":
			if is != nil && (was == nil || is.(float64) > was.(float64)) {
				c.same(at, old, now, keyword)
			}
		case "pattern":
			if is != nil {
				c.same(at, old, now, keyword)
			}
		case "nullable", "x-kubernetes-preserve-unknown-fields":
			if was == true {
				c.same(at, old, now, keyword)
			}
		default:
			c.same(at, old, now, keyword)
		}
	}
}

func (c *comparison) properties(at string, old, now object) {
	for _, name := range keys(old, now) {
		switch was, is := child(old, name), child(now, name); {
		case is == nil:
			c.report(at+"."+name, "the field was removed")
		case was != nil:
			c.schema(at+"."+name, was, is)
		case is["default"] != nil:
			// It would appear in stored policies, which an older agent decodes strictly.
			c.report(at+"."+name, "the new field has a default")
		}
	}
}

func (c *comparison) same(at string, old, now object, keywords ...string) {
	for _, keyword := range keywords {
		if !reflect.DeepEqual(old[keyword], now[keyword]) {
			c.report(at, "%s changed from %v to %v", keyword, old[keyword], now[keyword])
		}
	}
}

func (c *comparison) kept(at string, old, now object, lists ...string) {
	for _, name := range lists {
		for _, item := range without(list(old, name), list(now, name)) {
			c.report(at, "%s lost %v", name, item)
		}
	}
}

// rules leaves out the messages, which may be reworded.
func rules(schema object) (all []any) {
	for _, validation := range list(schema, "x-kubernetes-validations") {
		rule := validation.(object)["rule"].(string)
		if validation.(object)["optionalOldSelf"] == true {
			rule += " (optionalOldSelf)"
		}
		all = append(all, rule)
	}
	return all
}

func child(o object, path ...string) object {
	for _, key := range path {
		o, _ = o[key].(object)
	}
	return o
}

func list(o object, key string) []any {
	items, _ := o[key].([]any)
	return items
}

func keys(objects ...object) []string {
	all := object{}
	for _, o := range objects {
		maps.Copy(all, o)
	}
	return slices.Sorted(maps.Keys(all))
}

func without(items, others []any) []any {
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		return slices.ContainsFunc(others, func(other any) bool { return reflect.DeepEqual(item, other) })
	})
}
