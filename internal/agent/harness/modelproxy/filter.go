package modelproxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A filter checks a JSON value, and writes the part of it that may reach the provider. Names and types are written in one
// spelling and once, so that no parser can read them differently.
type filter func(out *bytes.Buffer, value gjson.Result) error

// fields has the filter of each field of an object. A field whose filter is nil is dropped.
type fields map[string]filter

// maxElements bounds a list. Millions of empty elements would take far more memory than the request itself.
const maxElements = 100_000

var errRepeated = errors.New("it is given twice")

// verbatim passes what the provider takes only as data, such as a schema, whose order matters to the model.
func verbatim(out *bytes.Buffer, value gjson.Result) error {
	out.WriteString(value.Raw)
	return nil
}

func scalar(out *bytes.Buffer, value gjson.Result) error {
	if value.Type == gjson.JSON {
		return errors.New("it must not be an object or a list")
	}
	return verbatim(out, value)
}

func forbidden(*bytes.Buffer, gjson.Result) error { return errors.New("it is not allowed") }

func onlyFalse(out *bytes.Buffer, value gjson.Result) error {
	if value.Type != gjson.False {
		return errors.New("it must be false")
	}
	return verbatim(out, value)
}

func oneOf(allowed ...string) filter {
	return func(out *bytes.Buffer, value gjson.Result) error {
		if !slices.Contains(allowed, value.Str) {
			return fmt.Errorf("%.64q is not allowed", value.String())
		}
		out.Write(gjson.AppendJSONString(nil, value.Str))
		return nil
	}
}

func dataURL(out *bytes.Buffer, value gjson.Result) error {
	if !strings.HasPrefix(value.Raw, `"data:`) {
		return errors.New("only a data: URL is allowed")
	}
	return verbatim(out, value)
}

func scalarOr(other filter) filter {
	return func(out *bytes.Buffer, value gjson.Result) error {
		if value.Type != gjson.JSON {
			return verbatim(out, value)
		}
		return other(out, value)
	}
}

func listOf(element filter) filter {
	return func(out *bytes.Buffer, value gjson.Result) error {
		if !value.IsArray() {
			return errors.New("it must be a list")
		}
		out.WriteByte('[')
		separator, count := "", 0
		for _, v := range value.ForEach {
			count++
			if count > maxElements {
				return fmt.Errorf("it has more than %d elements", maxElements)
			}
			out.WriteString(separator)
			separator = ","
			if err := element(out, v); err != nil {
				return err
			}
		}
		out.WriteByte(']')
		return nil
	}
}

// objectOf drops the fields that are not listed, as new versions of a harness often add some.
func objectOf(allowed fields) filter {
	return func(out *bytes.Buffer, value gjson.Result) error { return writeObject(out, value, "", allowed) }
}

// byType chooses an object's fields by its type, which is fallback if it has none. It refuses the types that are not listed.
func byType(fallback string, types map[string]fields) filter {
	return func(out *bytes.Buffer, value gjson.Result) error {
		kind := cmp.Or(value.Get("type").String(), fallback)
		allowed, listed := types[kind]
		if !listed {
			return fmt.Errorf("the type %.64q is not allowed", kind)
		}
		if kind == "custom" { // This is the default type of a tool, and some servers do not know its name.
			kind = ""
		}
		return writeObject(out, value, kind, allowed)
	}
}

func writeObject(out *bytes.Buffer, value gjson.Result, kind string, allowed fields) error {
	if !value.IsObject() {
		return errors.New("it must be an object")
	}
	out.WriteByte('{')
	var written []string
	writeName := func(name string) {
		if len(written) > 0 {
			out.WriteByte(',')
		}
		written = append(written, name)
		out.WriteString(`"` + name + `":`)
	}
	if kind != "" {
		writeName("type")
		out.WriteString(`"` + kind + `"`)
	}
	for key, v := range value.ForEach {
		name := key.Str
		if allowed[name] == nil || v.Type == gjson.Null {
			continue
		}
		if slices.Contains(written, name) {
			return fmt.Errorf("%s: %w", name, errRepeated)
		}
		writeName(name)
		if err := allowed[name](out, v); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	out.WriteByte('}')
	return nil
}
