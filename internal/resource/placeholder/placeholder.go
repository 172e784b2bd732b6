// Package placeholder finds the placeholders in the strings of a document, and replaces them with text. A value can never
// add a field or another placeholder. Batches and AgentTemplates share this package, and each decides where it allows one.
package placeholder

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// literalBraces is the placeholder that stands for "{{".
const literalBraces = `"{{"`

var (
	pattern = regexp.MustCompile(`\{\{\s*(.*?)\s*\}\}`)

	// WholeHost matches the start of a URL, up to the slash after its host. Without that slash, a value could append
	// ".evil.example", ":8443" or "@evil.example".
	WholeHost = regexp.MustCompile(`^\w+://[^/]+/`)
	// WholeProvider matches the start of a model's name, up to the colon after its provider.
	WholeProvider = regexp.MustCompile(`^[^:]+:`)
)

// Syntax is one kind of placeholder.
type Syntax struct {
	// Prefix stands before the key, such as "item.".
	Prefix string
	// Example is a placeholder for error messages. Giver is what supplies the values, such as "an item".
	Example, Giver string
}

// Field is a string that has placeholders.
type Field struct {
	At *field.Path
	// Keys has the key of each placeholder. Texts has the text before each, and then the text after the last.
	Keys, Texts []string
}

// Document is a JSON value whose strings have placeholders.
type Document struct {
	Fields []Field
	// pieces is the JSON, split at each placeholder. keys has the key for each split.
	pieces, keys []string
}

// Compile finds the placeholders in the JSON of source. at is the path of source in its manifest.
func Compile(source any, at *field.Path, syntax Syntax) (*Document, field.ErrorList) {
	d := &Document{}
	encoded, err := json.Marshal(source)
	if err != nil {
		return d, field.ErrorList{field.InternalError(at, err)}
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return d, field.ErrorList{field.InternalError(at, err)}
	}
	var c strict.Checker
	cut, unclosed := "("+rand.Text()+")", regexp.MustCompile(`\{\{\s*`+regexp.QuoteMeta(syntax.Prefix))
	// rewrite and Marshal both visit an object's keys in sorted order, so keys lines up with pieces.
	encoded, err = json.Marshal(rewrite(tree, at, func(at *field.Path, value string, isKey bool) string {
		if unclosed.MatchString(pattern.ReplaceAllString(value, " _")) {
			c.Problem(at, "has a placeholder that is not closed; write %s on one line", syntax.Example)
		}
		var keys []string
		value = pattern.ReplaceAllStringFunc(value, func(match string) string {
			name := pattern.FindStringSubmatch(match)[1]
			switch key, known := strings.CutPrefix(name, syntax.Prefix); {
			case isKey:
				c.Problem(at, "has a placeholder in a key; %s gives only values", syntax.Giver)
			case name == literalBraces:
			case !known || key == "":
				c.Problem(at, `has the unknown placeholder {{ %s }}; write %s, or {{ "{{" }} for the braces themselves`, text.Line(name, 64), syntax.Example)
			default:
				keys = append(keys, key)
				return cut
			}
			return "{{"
		})
		if len(keys) > 0 {
			d.Fields, d.keys = append(d.Fields, Field{At: at, Keys: keys, Texts: strings.Split(value, cut)}), append(d.keys, keys...)
		}
		return value
	}))
	if err != nil {
		return d, field.ErrorList{field.InternalError(at, err)}
	}
	d.pieces = strings.Split(string(encoded), cut)
	return d, c.Errors
}

// rewrite returns a copy of a JSON value in which change has replaced each string. It also calls change for each key, and
// ignores that result.
func rewrite(value any, at *field.Path, change func(at *field.Path, value string, isKey bool) string) any {
	switch value := value.(type) {
	case string:
		return change(at, value, false)
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = rewrite(element, at.Index(i), change)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			change(at, key, true)
			object[key] = rewrite(value[key], at.Child(key), change)
		}
		return object
	}
	return value
}

// Depends reports whether a field, or a field below it, has a placeholder.
func (d *Document) Depends(path string) bool {
	return slices.ContainsFunc(d.Fields, func(f Field) bool {
		variable := f.At.String()
		return variable == path || strings.HasPrefix(variable, path+".") || strings.HasPrefix(variable, path+"[")
	})
}

// Uses returns how many placeholders have each key.
func (d *Document) Uses() map[string]int {
	times := map[string]int{}
	for _, key := range d.keys {
		times[key]++
	}
	return times
}

// FixedSize returns the bytes of the document's JSON without its placeholders.
func (d *Document) FixedSize() (size int) {
	for _, piece := range d.pieces {
		size += len(piece)
	}
	return size
}

// Render decodes the document into a Go value. Values are inserted as text, so a placeholder within a value is not
// expanded. A key without a value gives empty text.
func (d *Document) Render(values map[string]string, into any) error {
	encoded := []byte(d.pieces[0])
	for i, key := range d.keys {
		encoded = append(append(encoded, Encode(values[key])...), d.pieces[i+1]...)
	}
	return json.Unmarshal(encoded, into)
}

// Encode returns a value as it stands within a JSON string.
func Encode(value string) []byte {
	quoted, _ := json.Marshal(value) // a string always encodes
	return quoted[1 : len(quoted)-1]
}

// HasFixedPrefix reports whether a value has no placeholder, or matches prefix before its first placeholder.
func HasFixedPrefix(value string, prefix *regexp.Regexp) bool {
	first := pattern.FindStringIndex(value)
	return first == nil || prefix.MatchString(value[:first[0]])
}
