package runtemplate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// MaxValues bounds the bytes of the JSON of a request's parameters, and so of any one value.
	MaxValues = 1 << 20
	// maxExact is where floats stop holding every whole number.
	maxExact = 1 << 53
)

var decimalNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// Text returns a parameter's value as it is put into a run. Numbers have no exponent, and nil is empty.
func Text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// Decode checks each given parameter against its schema, and returns the values. A null counts as not given. Decode does
// not look for missing parameters, so that a batch's items can add those.
func (t *Template) Decode(parameters *runtime.RawExtension, at *field.Path) (map[string]any, field.ErrorList) {
	values := map[string]any{}
	var c strict.Checker
	if isUnset(parameters) || !c.AtMost(at, len(parameters.Raw), MaxValues, "bytes") {
		return values, c.Errors
	}
	given := decodeObject(parameters.Raw)
	if given == nil || !utf8.Valid(parameters.Raw) {
		return nil, field.ErrorList{strict.Problem(at, "must be a mapping from names to values, in UTF-8")}
	}
	if !c.AtMost(at, len(given), maxParameters, "parameters") {
		return nil, c.Errors
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var err error
		if p := t.parameters[name]; p == nil {
			err = t.unknown(name)
		} else if given[name] != nil {
			values[name], err = t.accept(p, given[name])
		}
		if err != nil {
			c.Problem(at.Child(text.Line(name, 64)), "%v", err)
		}
	}
	return values, c.Errors
}

// Parse is Decode for texts, as a command line or a batch's item gives them. Each value is a string, an int64, a float64 or
// a bool.
func (t *Template) Parse(texts map[string]string) (map[string]any, error) {
	values := make(map[string]any, len(texts))
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		var err error
		if p := t.parameters[name]; p == nil {
			err = t.unknown(name)
		} else {
			values[name], err = t.accept(p, p.read(texts[name]))
		}
		if err != nil {
			return nil, fmt.Errorf("the parameter %.64q %w", name, err)
		}
	}
	return values, nil
}

// accept checks a value against its schema, and by itself against each field that it goes into.
func (t *Template) accept(p *parameter, given any) (any, error) {
	value, err := p.accept(given)
	if err != nil {
		return nil, err
	}
	for _, b := range t.blanks {
		for i, key := range b.keys {
			if key != p.Name {
				continue
			}
			if err := b.checkValue(i, Text(value)); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func (t *Template) unknown(name string) error {
	return fmt.Errorf("is unknown to the template; %s", suggest(name, t.names))
}

func suggest(name string, names []string) string {
	if len(names) == 0 {
		return "remove it, as the template has no parameters"
	}
	return text.Line(text.Suggest(name, names), 500)
}

// read returns the JSON value that a text stands for, or the text itself if it is not of the parameter's type.
func (p *parameter) read(written string) any {
	switch word := strings.TrimSpace(written); {
	case p.Type == typeString:
	case p.Type == typeBoolean && (strings.EqualFold(word, "true") || strings.EqualFold(word, "false")):
		return strings.EqualFold(word, "true")
	case decimalNumber.MatchString(word):
		return json.Number(word)
	}
	return written
}

// accept checks a JSON value against the parameter's schema, and returns it in the parameter's Go type.
func (p *parameter) accept(given any) (value any, err error) {
	switch given := given.(type) {
	case string:
		if p.Type == typeString {
			value, err = given, p.checkString(given)
		}
	case bool:
		if p.Type == typeBoolean {
			value = given
		}
	case json.Number:
		if p.Type == typeInteger || p.Type == typeNumber {
			value, err = p.number(given)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case value == nil && p.Type == typeString:
		return nil, errors.New("must be a string; put the value in quotes")
	case value == nil, p.Enum != nil && !slices.Contains(p.Enum, value):
		return nil, fmt.Errorf("must be %s, not %s", p.expected(), describe(given))
	}
	return value, nil
}

func (p *parameter) checkString(value string) error {
	if len(value) > MaxValues {
		return fmt.Errorf("has %d bytes, and at most %d are allowed; shorten it", len(value), MaxValues)
	}
	length := utf8.RuneCountInString(value)
	switch most, bounded := p.bounds["maxLength"]; {
	case !utf8.ValidString(value):
		return errors.New("is not UTF-8; convert it")
	case strings.Contains(value, "\x00"):
		return errors.New("holds a NUL character; remove it, or if the text is UTF-16, convert it to UTF-8")
	case bounded && float64(length) > most:
		return fmt.Errorf("has %d characters; shorten it to %s", length, Text(most))
	case float64(length) < p.bounds["minLength"]:
		return fmt.Errorf("has %d characters; give at least %s", length, Text(p.bounds["minLength"]))
	case p.pattern != nil && !p.pattern.MatchString(value):
		return fmt.Errorf("must match the pattern %s, and %s does not", text.Line(p.pattern.String(), 200), describe(value))
	}
	if f, given := formats[p.format]; given && !f.fits(value) {
		return fmt.Errorf("must have the format %s, as in %s, and %s does not", p.format, f.example, describe(value))
	}
	return nil
}

// number returns an int64 for a whole number, so that 1e3 and 1000 are the same value. It returns nil for a fraction where
// the parameter is an integer.
func (p *parameter) number(written json.Number) (value any, err error) {
	number, err := written.Float64()
	switch whole, notWhole := written.Int64(); {
	case notWhole == nil:
		value = whole
	case err != nil, math.Abs(number) >= maxExact:
		return nil, errors.New("is too large to keep its digits; give a smaller number")
	case number == math.Trunc(number):
		value = int64(number)
	case p.Type == typeNumber:
		value = number
	}
	for _, limit := range []struct {
		keyword, words string
		holds          bool
	}{
		{"minimum", "at least", number >= p.bounds["minimum"]},
		{"maximum", "at most", number <= p.bounds["maximum"]},
		{"exclusiveMinimum", "above", number > p.bounds["exclusiveMinimum"]},
		{"exclusiveMaximum", "below", number < p.bounds["exclusiveMaximum"]},
	} {
		if bound, given := p.bounds[limit.keyword]; given && !limit.holds {
			return nil, fmt.Errorf("must be %s %s, not %s", limit.words, Text(bound), describe(written))
		}
	}
	return value, nil
}

// expected says what to give for the parameter.
func (p *parameter) expected() string {
	if p.Enum != nil {
		return "one of " + text.List(p.Enum, 20, func(value any) string { return text.Line(Text(value), 64) })
	}
	return map[string]string{typeString: "a string", typeInteger: "a whole number", typeNumber: "a number", typeBoolean: "true or false"}[p.Type]
}

// describe shows a JSON value in an error, briefly.
func describe(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("the text %q", text.Cut(value, 64))
	case json.Number, bool:
		return text.Cut(fmt.Sprint(value), 64)
	case nil:
		return "null"
	}
	return "a list or a mapping"
}
