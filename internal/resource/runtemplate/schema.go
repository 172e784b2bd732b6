package runtemplate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxSchema     = 128 << 10
	maxParameters = 100
)

// The types of parameters.
const (
	typeString  = "string"
	typeInteger = "integer"
	typeNumber  = "number"
	typeBoolean = "boolean"
)

// These are the keywords that are enforced, and those that only describe. Any other is refused, because a validator of JSON
// Schema ignores a keyword that is misspelt or is for another type, and that would loosen the schema.
var (
	rootKeywords   = []string{"type", "properties", "required", "additionalProperties", "title", "description", "examples", "$schema", "$id", "$comment"}
	commonKeywords = []string{"type", "enum", "const", "default", "title", "description", "examples", "deprecated", "$comment"}
	stringKeywords = []string{"minLength", "maxLength", "pattern", "format"}
	numberKeywords = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
	typeKeywords   = map[string][]string{typeString: stringKeywords, typeInteger: numberKeywords, typeNumber: numberKeywords, typeBoolean: nil}

	parameterName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,62}$`)
)

// Parameter describes a parameter to the people who give it.
type Parameter struct {
	Name string
	// Type is string, integer, number or boolean.
	Type        string
	Description string
	// Required is false for a parameter that has a default.
	Required bool
	// Default is nil if there is none. It and the values of Enum have the Go types that Parse returns.
	Default any
	Enum    []any
}

// parameter is a Parameter with the rest of its schema.
type parameter struct {
	Parameter
	pattern *regexp.Regexp
	// format is a key of formats, or is empty.
	format string
	// bounds has the value of each keyword that limits a length or a number.
	bounds map[string]float64
}

// decodeObject returns nil for JSON that is no object. Numbers keep their text.
func decodeObject(raw []byte) (object map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if !json.Valid(raw) || decoder.Decode(&object) != nil {
		return nil
	}
	return object
}

func isUnset(raw *runtime.RawExtension) bool {
	return raw == nil || len(raw.Raw) == 0 || string(raw.Raw) == "null"
}

// keyword returns a keyword's value, or the zero value if it is absent or is not what is wanted.
func keyword[T any](c *strict.Checker, schema map[string]any, name string, at *field.Path, wanted string) T {
	written, given := schema[name]
	value, fits := written.(T)
	if given && !fits {
		c.Problem(at.Child(name), "must be %s", wanted)
	}
	return value
}

func compileSchema(c *strict.Checker, raw *runtime.RawExtension, at *field.Path) map[string]*parameter {
	if isUnset(raw) || !c.AtMost(at, len(raw.Raw), maxSchema, "bytes") {
		return nil
	}
	schema := decodeObject(raw.Raw)
	if kind, given := schema["type"]; schema == nil || given && kind != "object" {
		c.Problem(at, "must be a JSON Schema of type object, such as {type: object, properties: {task: {type: string}}}")
		return nil
	}
	checkKeywords(c, schema, rootKeywords, at)
	if more, given := schema["additionalProperties"]; given && more != any(false) {
		c.Problem(at.Child("additionalProperties"), "can only be false, as unknown parameters are always refused; remove it")
	}
	properties := keyword[map[string]any](c, schema, "properties", at, "a mapping from each parameter's name to its schema")
	if !c.AtMost(at.Child("properties"), len(properties), maxParameters, "parameters") {
		return nil
	}
	parameters, names := map[string]*parameter{}, slices.Sorted(maps.Keys(properties))
	for _, name := range names {
		parameters[name] = compileParameter(c, name, properties[name], at.Child("properties", text.Line(name, 64)))
	}
	for i, entry := range keyword[[]any](c, schema, "required", at, "a list of names, such as [task]") {
		name, _ := entry.(string)
		if p := parameters[name]; p != nil {
			p.Required = p.Default == nil
		} else {
			c.Invalid(at.Child("required").Index(i), name, "is not in properties; "+suggest(name, names))
		}
	}
	return parameters
}

func checkKeywords(c *strict.Checker, schema map[string]any, valid []string, at *field.Path) {
	for _, name := range slices.Sorted(maps.Keys(schema)) {
		switch {
		case slices.Contains(valid, name), strings.HasPrefix(name, "x-"):
		case name == "$ref":
			c.Problem(at.Child(name), "is not followed; write the schema out")
		case name == "required":
			c.Problem(at.Child(name), "belongs beside properties, as a list of names, such as required: [task]")
		case slices.Contains(stringKeywords, name), slices.Contains(numberKeywords, name):
			c.Problem(at.Child(name), "has no effect on this type; remove it, or use one of %s", strings.Join(valid, ", "))
		default:
			c.Errors = append(c.Errors, strict.UnknownKey(at, name, valid))
		}
	}
}

func compileParameter(c *strict.Checker, name string, written any, at *field.Path) *parameter {
	p := &parameter{Parameter: Parameter{Name: name}, bounds: map[string]float64{}}
	if !parameterName.MatchString(name) {
		c.Problem(at, `must be named with up to 63 letters, digits, "_" and "-", and start with a letter or "_"`)
	}
	schema, _ := written.(map[string]any)
	enum, enumAt := choicesOf(c, schema, at)
	p.Type = typeOf(schema, enum)
	own, known := typeKeywords[p.Type]
	if !known {
		checkKeywords(c, schema, slices.Concat(commonKeywords, stringKeywords, numberKeywords), at)
		c.Problem(at, "needs an enum, or one type of string, integer, number and boolean, as in {type: string}; a parameter cannot be a list or an object")
		return p
	}
	checkKeywords(c, schema, slices.Concat(commonKeywords, own), at)
	p.Description = descriptionOf(c, schema, at)
	p.compileLimits(c, schema, own, at)
	if p.Type == typeString {
		p.compileFormat(c, schema, at)
	}

	if enum != nil && len(enum) == 0 {
		c.Problem(at.Child("enum"), "is empty, so no value would do; add to it, or remove it")
	}
	var values []any
	for i, entry := range enum {
		value, err := p.accept(entry)
		if err != nil {
			c.Problem(enumAt(i), "%v", err)
		}
		values = append(values, value)
	}
	p.Enum = values
	if entry, given := schema["default"]; given {
		var err error
		if p.Default, err = p.accept(entry); err != nil {
			c.Problem(at.Child("default"), "%v", err)
		}
	}
	return p
}

// choicesOf returns the values of enum, or the one value of const, and a function that gives the path of each.
func choicesOf(c *strict.Checker, schema map[string]any, at *field.Path) ([]any, func(int) *field.Path) {
	enum := keyword[[]any](c, schema, "enum", at, "a list of values")
	only, given := schema["const"]
	if !given {
		return enum, at.Child("enum").Index
	}
	if enum != nil {
		c.Problem(at.Child("const"), "allows one value, and enum allows others; remove one of them")
	}
	return []any{only}, func(int) *field.Path { return at.Child("const") }
}

// descriptionOf returns what is shown beside a parameter's name.
func descriptionOf(c *strict.Checker, schema map[string]any, at *field.Path) string {
	description := cmp.Or(keyword[string](c, schema, "description", at, "a text"), keyword[string](c, schema, "title", at, "a text"))
	if keyword[bool](c, schema, "deprecated", at, "true or false") {
		return strings.TrimSpace("Deprecated. " + description)
	}
	return description
}

// typeOf returns a schema's type, or else the type of its enum, or else "".
func typeOf(schema map[string]any, enum []any) string {
	if written, given := schema["type"]; given || len(enum) == 0 {
		name, _ := written.(string)
		return name
	}
	switch enum[0].(type) {
	case bool:
		return typeBoolean
	case json.Number:
		if slices.ContainsFunc(enum, func(entry any) bool { number, _ := entry.(json.Number); return strings.Contains(string(number), ".") }) {
			return typeNumber
		}
		return typeInteger
	}
	return typeString
}

func (p *parameter) compileFormat(c *strict.Checker, schema map[string]any, at *field.Path) {
	p.format = keyword[string](c, schema, "format", at, "a text, such as date")
	if _, known := formats[p.format]; !known && p.format != "" {
		c.Problem(at.Child("format"), "would not be enforced; use pattern, or one of %s", strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
	}
}

// compileLimits reads the keywords that belong to the parameter's type.
func (p *parameter) compileLimits(c *strict.Checker, schema map[string]any, keywords []string, at *field.Path) {
	for _, name := range keywords {
		if _, given := schema[name]; !given || name == "pattern" || name == "format" {
			continue
		}
		number, _ := schema[name].(json.Number)
		bound, err := number.Float64()
		if err != nil || p.Type == typeString && bound < 0 {
			c.Problem(at.Child(name), "must be a number without quotes, such as 100")
			continue
		}
		p.bounds[name] = bound
	}
	for low, high := range map[string]string{"minLength": "maxLength", "minimum": "maximum"} {
		least, hasLeast := p.bounds[low]
		if most, hasMost := p.bounds[high]; hasLeast && hasMost && least > most {
			c.Problem(at.Child(low), "is above %s, so no value would do; lower it", high)
		}
	}
	pattern := keyword[string](c, schema, "pattern", at, "a regular expression in quotes")
	if pattern == "" {
		return
	}
	var err error
	if p.pattern, err = regexp.Compile(pattern); err != nil {
		c.Problem(at.Child("pattern"), "must be a regular expression in the syntax of RE2: %s", text.Line(err.Error(), 200))
	} else if !strings.HasPrefix(pattern, "^") || !strings.HasSuffix(pattern, "$") {
		c.Warn(at.Child("pattern"), `accepts any value that has a match within it; to match the whole value, start it with "^" and end it with "$"`)
	}
}
