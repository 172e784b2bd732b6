package batch

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	copyKey = "items.json.gz"
	// maxCopy is more than maxText grows to as JSON.
	maxCopy = 8 * maxText
)

var quotedText = regexp.MustCompile(`"[^"]*"`)

// Pack returns the binaryData of a batch's copy of its items. It holds the items and not their file, so that
// no change to how files are read can change a batch that has started.
func Pack(items []v1alpha1.BatchItem) (map[string][]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zip).Encode(items), zip.Close()); err != nil {
		return nil, fmt.Errorf("packing the items: %w", err)
	}
	return map[string][]byte{copyKey: packed.Bytes()}, nil
}

// Unpack returns the items in the binaryData of a batch's copy.
func Unpack(data map[string][]byte, source v1alpha1.ItemsSource) (items []v1alpha1.BatchItem, err error) {
	zip, err := gzip.NewReader(bytes.NewReader(data[copyKey]))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(zip, maxCopy)).Decode(&items)
	} else if file, isFile := data[source.ConfigMapKeyRef.Key]; isFile {
		items, err = unpackFile(file, source)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the batch's copy of its items: %w", err)
	}
	return items, nil
}

// unpackFile reads a copy that 0.1.0 stored, which is the user's file. The parsers are today's, with that
// release's choices: what is not Unicode is Windows-1252, the first row is the header, and cells keep their spaces.
func unpackFile(data []byte, source v1alpha1.ItemsSource) ([]v1alpha1.BatchItem, error) {
	stored := encoding.Nop
	if !utf8.Valid(data) {
		stored = charmap.Windows1252
	}
	content, _, err := transform.String(unicode.BOMOverride(stored.NewDecoder()), string(data))
	if err != nil {
		return nil, err
	}
	var file File
	switch formatOf(source, content) {
	case v1alpha1.ItemsCSV:
		file, err = parseBelowFirstRow(content)
	case v1alpha1.ItemsYAML:
		file, err = parseYAML(content, math.MaxInt)
	default:
		file, err = parseJSON(content)
	}
	if errors.Is(err, errEmpty) {
		return nil, nil
	}
	return file.Items, err
}

// parseBelowFirstRow splits by the separator that the file names, or else by the commonest in its first line.
func parseBelowFirstRow(content string) (File, error) {
	r := rows{rest: content, line: 1, separator: ","}
	first := quotedText.ReplaceAllString(strings.TrimSpace(content), "")
	count := func(separator string) int { return strings.Count(first[:indexAnyOrEnd(first, "\r\n")], separator) }
	commonest := slices.MaxFunc([]string{"\t", ";", ","}, func(a, b string) int { return cmp.Compare(count(a), count(b)) })
	if named := separatorLine.FindStringSubmatch(content); named != nil {
		r.separator = named[1]
		r.skipLine()
	} else if count(commonest) > 0 {
		r.separator = commonest
	}
	for r.rest != "" {
		h, err := readHeader(r)
		if err != nil {
			return File{}, err
		} else if strings.Join(h.headings, "") != "" {
			return h.read(func(c cell) string { return c.text })
		}
		r = h.below
	}
	return File{}, nil
}
