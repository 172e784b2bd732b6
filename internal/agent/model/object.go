package model

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// object is a JSON object that preserves the order of its members, which models follow, and the spelling of its numbers.
type object []member

type member struct{ name, json string }

// membersOf returns the members of a JSON object, or nil for any other value.
func membersOf(value gjson.Result) (o object) {
	if value.IsObject() {
		for name, v := range value.ForEach {
			o = append(o, member{name.Str, v.Raw})
		}
	}
	return o
}

func (o object) String() string {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = quote(m.name) + ":" + m.json
	}
	return "{" + strings.Join(members, ",") + "}"
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) gjson.Result {
	if i := o.index(name); i >= 0 {
		return gjson.Parse(o[i].json)
	}
	return gjson.Result{}
}

func (o *object) take(name string) gjson.Result {
	value := o.get(name)
	*o = slices.DeleteFunc(*o, func(m member) bool { return m.name == name })
	return value
}

func (o *object) set(name, value string) {
	o.setDefault(name, value)
	(*o)[o.index(name)].json = value
}

func (o *object) setDefault(name, value string) {
	if o.index(name) < 0 {
		*o = append(*o, member{name, value})
	}
}
