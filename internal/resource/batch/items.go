package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// MaxItems bounds a batch, so that its status stays small.
	MaxItems = 10_000
	// maxKeys bounds the keys of an item in a file.
	maxKeys = 1000
	// maxText bounds the bytes of all keys and values. A CSV header or a YAML alias counts once for each item that uses it.
	maxText = 32 << 20
	// nameKey names an item, whether the template uses it or not.
	nameKey = "name"
)

var errEmpty = errors.New("it is empty from line 1 on, as after a failed export; export it again, or to run nothing give the header alone or []")

// codeFence matches a file that was pasted with a Markdown fence around it. The group starts with the first line break, so
// that line numbers stay right.
var codeFence = regexp.MustCompile("(?s)^```\\w*(\\r?\\n.*)```\\s*$")

var extensions = map[string]v1alpha1.ItemsFormat{
	".json": v1alpha1.ItemsJSON, ".jsonl": v1alpha1.ItemsJSONLines, ".ndjson": v1alpha1.ItemsJSONLines,
	".yaml": v1alpha1.ItemsYAML, ".yml": v1alpha1.ItemsYAML, ".csv": v1alpha1.ItemsCSV, ".tsv": v1alpha1.ItemsCSV,
}

// File is a file of items that has been read.
type File struct {
	Items []v1alpha1.BatchItem
	// HeaderBelowTitle is the line of the CSV header if there is text above the header, and otherwise 0.
	HeaderBelowTitle int
	// lines has the line on which each item starts.
	lines []int
}

// Describe names an item, with its line if it was read from a file, for an error message.
func (f *File) Describe(item int) string {
	if f.lines == nil {
		return fmt.Sprint("item ", item)
	}
	return fmt.Sprintf("item %d on line %d", item, f.lines[item])
}

func (f *File) add(item v1alpha1.BatchItem, line int) error {
	if len(f.Items) == MaxItems {
		return fmt.Errorf("line %d has one item too many; split the file into batches of at most %d", line, MaxItems)
	}
	f.Items, f.lines = append(f.Items, item), append(f.lines, line)
	return nil
}

// Read reads a file of items, and checks them against the template. Numbers and booleans become text as
// they are written. Keys get the letter case that the template gives them.
func (t *Template) Read(data []byte, source v1alpha1.ItemsSource) (file File, err error) {
	content, err := decode(data, source.Encoding)
	if err != nil {
		return File{}, err
	}
	content = codeFence.ReplaceAllString(content, "$1")
	if strings.TrimSpace(content) == "" {
		return File{}, errEmpty
	}
	format := formatOf(source, content)
	switch format {
	case v1alpha1.ItemsCSV:
		file, err = parseCSV(content, t.headerKeys(content))
	case v1alpha1.ItemsYAML:
		file, err = parseYAML(content, maxKeys)
	default:
		file, err = parseJSON(content)
	}
	if err != nil {
		return File{}, fmt.Errorf("read as %s, %w", format, err)
	}
	if err := file.checkSize(); err != nil {
		return File{}, err
	}
	keys := append(t.keys(), nameKey)
	for i, item := range file.Items {
		if err := matchKeyCase(item, keys); err != nil {
			return File{}, fmt.Errorf("%s %w", file.Describe(i), err)
		}
	}
	if err := t.check(file.Items, file.Describe); err != nil {
		return File{}, err
	}
	if t.named != nil {
		if err := t.named.checkAnyGiven(file.Items); err != nil {
			return File{}, err
		}
	}
	return file, nil
}

// headerKeys returns the keys that the header of a CSV file must have.
func (t *Template) headerKeys(content string) []string {
	if t.named != nil {
		return t.named.headerKeys(content)
	}
	return t.keys()
}

func formatOf(source v1alpha1.ItemsSource, content string) v1alpha1.ItemsFormat {
	named, known := extensions[strings.ToLower(path.Ext(source.ConfigMapKeyRef.Key))]
	switch start := strings.TrimSpace(content); {
	case source.Format != "":
		return source.Format
	case known:
		return named
	case strings.IndexAny(start, "[{") == 0:
		return v1alpha1.ItemsJSON
	case strings.IndexAny(start, "-#") == 0:
		return v1alpha1.ItemsYAML
	}
	return v1alpha1.ItemsCSV
}

func (f *File) checkSize() error {
	size := 0
	for i, item := range f.Items {
		for key, value := range item {
			size += len(key) + len(value)
		}
		if len(item) > maxKeys {
			return fmt.Errorf("%s has more than %d keys; remove those that the template does not use", f.Describe(i), maxKeys)
		}
		if size > maxText {
			return fmt.Errorf("%s brings the keys and values to more than %d MiB; split the file", f.Describe(i), maxText>>20)
		}
	}
	return nil
}

// matchKeyCase renames each key of an item that differs from one of keys only in letter case.
func matchKeyCase(item v1alpha1.BatchItem, keys []string) error {
	written := maps.Clone(item)
	for _, key := range keys {
		if _, given := written[key]; given {
			continue
		}
		var alike []string
		for other := range written {
			if strings.EqualFold(key, other) {
				alike = append(alike, other)
			}
		}
		if len(alike) > 1 {
			return fmt.Errorf("has both %.64q and %.64q, and either could be %.64q; rename one", slices.Min(alike), slices.Max(alike), key)
		}
		if len(alike) == 1 {
			item[key] = written[alike[0]]
			if !slices.Contains(keys, alike[0]) {
				delete(item, alike[0])
			}
		}
	}
	return nil
}

// adviseOnKey returns the fix for a missing key. It suggests renaming a similar given key, unless the template uses that
// key.
func adviseOnKey(key string, given, used []string) string {
	spare := slices.DeleteFunc(slices.Clone(given), func(other string) bool { return other == "" || containsFold(used, other) })
	if nearest, near := text.Nearest(key, spare); near {
		return fmt.Sprintf("rename %.64q if that is meant, or add it", nearest)
	}
	return "add it, or change the placeholder"
}

// Encoding returns the encoding that itemsFrom.encoding names. For an empty name it returns encoding.Nop.
func Encoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	named, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a known encoding; use a name such as windows-1252, windows-1251, shift_jis, gbk or utf-16le", name)
	}
	return named, nil
}

// decode returns a file's text. Only a byte order mark overrides the named encoding.
func decode(data []byte, name string) (string, error) {
	named, err := Encoding(name)
	if err != nil {
		return "", err
	}
	content, err := text.DecodeAs(data, named, cmp.Or(name, "UTF-8"))
	if err != nil {
		return "", fmt.Errorf(`%w; save the file as UTF-8 (in Excel, "CSV UTF-8"), or create the batch with an itemsFrom.encoding `+
			"that names its own, such as windows-1252, windows-1251, shift_jis or utf-16le", err)
	}
	return content, nil
}
