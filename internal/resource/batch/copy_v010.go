package batch

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

var quotedText = regexp.MustCompile(`"[^"]*"`)

// unpackV010 reads a copy that release 0.1.0 stored, which is the user's file as it was. To give the same items, it keeps
// that release's rules: a file that is not Unicode is Windows-1252, the first row is the header, and cells keep their
// spaces.
func unpackV010(data []byte, source v1alpha1.ItemsSource) ([]v1alpha1.BatchItem, error) {
	stored := encoding.Nop
	if !utf8.Valid(data) {
		stored = charmap.Windows1252
	}
	decoded, err := io.ReadAll(text.NewReaderAs(bytes.NewReader(data), stored))
	if err != nil {
		return nil, err
	}
	content := string(decoded)
	var file File
	switch formatOf(source, content) {
	case v1alpha1.ItemsCSV:
		file, err = parseCSVV010(content)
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

// parseCSVV010 uses the separator that a "sep=" line names, or else the commonest in the first line.
func parseCSVV010(content string) (File, error) {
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
		}
		if strings.Join(h.headings, "") != "" {
			return h.read(func(c cell) string { return c.text })
		}
		r = h.below
	}
	return File{}, nil
}
