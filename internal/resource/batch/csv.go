package batch

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	// maxCells bounds rows times columns. Only a file whose rows omit their last cells can reach it within a ConfigMap.
	maxCells = 1 << 20
	// maxHeaderSearch is how many lines that are not blank are searched for the header.
	maxHeaderSearch = 50
)

var (
	separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^\r\n])"?[,;\t]*[\r\n]`)
	totalLabel    = regexp.MustCompile(`^(?i:(grand )?totals?|sum):?$`)
	dashedLine    = regexp.MustCompile(`^[-+:]*--[-+:]*$`)
	blankLine     = regexp.MustCompile(`^(?:[\pZ\t;,|]|"")*(?:[\r\n]|$)`)
)

// header is the row that names the columns.
type header struct {
	headings []string
	line     int
	// below reads the rows after the header.
	below rows
}

// parseCSV reads the rows below the header, which is the first row that has all of the template's keys.
func parseCSV(content string, keys []string) (File, error) {
	h, belowTitle, err := findHeader(content, keys)
	if err != nil {
		return File{}, err
	}
	if len(h.headings) > maxKeys && slices.ContainsFunc(h.headings[maxKeys:], func(heading string) bool { return heading != "" }) {
		return File{}, fmt.Errorf("line %d has more than %d columns; remove those that the template does not use", h.line, maxKeys)
	}
	file, err := h.read(cell.trimmed)
	if err != nil {
		return File{}, err
	}
	if belowTitle {
		if h.followsItems(content) {
			return File{}, fmt.Errorf("lines %d and %d look like items, but stand above the header; move line %d to the top, or if they are a title, put an empty line below them",
				h.line-2, h.line-1, h.line)
		}
		file.HeaderBelowTitle = h.line
	}
	return file, h.checkRows(file, keys)
}

// checkRows refuses rows that are probably not items: a second header, dashes or units at the top, and totals at the end.
func (h header) checkRows(file File, keys []string) error {
	used := slices.DeleteFunc(slices.Clone(h.headings), func(heading string) bool { return !containsFold(keys, heading) })
	for i, item := range file.Items {
		if len(used) > 0 && !slices.ContainsFunc(used, func(heading string) bool { return !strings.EqualFold(item[heading], heading) }) {
			return fmt.Errorf("lines %d and %d could both be the header; remove one, or if the second is an item, rename the column %.64q and its placeholder",
				h.line, file.lines[i], used[0])
		}
	}
	last := len(file.Items) - 1
	if last >= 0 && isDashedLine(file.Items[0]) {
		return fmt.Errorf("line %d has only dashes, like the ruling of a printed table; remove it and any footer, or if it is an item, move it down", file.lines[0])
	}
	if last < 1 {
		return nil
	}
	leading := h.headings[slices.IndexFunc(h.headings, func(heading string) bool { return heading != "" })]
	isBlank := func(item v1alpha1.BatchItem) bool {
		return item[leading] == "" && !slices.ContainsFunc(used, func(heading string) bool { return item[heading] != "" })
	}
	if len(used) > 0 && isBlank(file.Items[0]) && !isBlank(file.Items[1]) {
		return fmt.Errorf("line %d has no value that the template uses, like a row of units; remove it, or if it is an item, move it down", file.lines[0])
	}
	if label := file.Items[last][leading]; totalLabel.MatchString(label) {
		return fmt.Errorf("line %d starts with %q, like a row of totals; remove it, or if it is an item, move it up", file.lines[last], label)
	}
	return nil
}

// isDashedLine reports whether a row is the line that Markdown and psql draw below a header.
func isDashedLine(item v1alpha1.BatchItem) bool {
	return dashedLine.MatchString(strings.Join(slices.Collect(maps.Values(item)), ""))
}

// findHeader tries each line with each separator. If no line has all keys, the error describes the line that comes closest.
func findHeader(content string, keys []string) (best header, belowTitle bool, err error) {
	// The first separator wins a tie. The comma comes late, as it is the likeliest to be part of a heading.
	start, separators := rows{rest: content, line: 1}, []string{"\t", ";", ",", "|"}
	if named := separatorLine.FindStringSubmatch(content); named != nil {
		separators = named[1:]
		start.skipLine()
	}
	var malformed error
	for tried := 0; start.rest != "" && tried < maxHeaderSearch; start.skipLine() {
		if blankLine.MatchString(start.rest) {
			continue
		}
		var failures []error
		for _, separator := range separators {
			h, err := readHeader(rows{rest: start.rest, line: start.line, separator: separator})
			if err != nil {
				failures = append(failures, err)
			} else if best.headings == nil || h.betterThan(best, keys) {
				best, belowTitle = h, tried > 0
			}
		}
		if len(failures) == len(separators) {
			malformed = cmp.Or(malformed, failures[0])
		}
		if best.headings != nil && len(best.missingKeys(keys)) == 0 {
			if len(best.headings) == 1 && len(separators) > 1 {
				best.below.separator = "," // a header of one column shows no separator
			}
			return best, belowTitle, nil
		}
		tried++
	}
	lacking := best.missingKeys(keys)
	if best.headings == nil || malformed != nil && len(lacking) == len(keys) {
		return header{}, false, cmp.Or(malformed, errEmpty)
	}
	return header{}, false, fmt.Errorf("no row is a header with all of the template's keys: the closest, on line %d, has no %.64q; %s",
		best.line, lacking[0], adviseOnKey(lacking[0], best.headings, keys))
}

func readHeader(r rows) (header, error) {
	h := header{line: r.line}
	row, err := r.next()
	for _, c := range row {
		h.headings = append(h.headings, strings.TrimSpace(c.text))
	}
	h.below = r
	return h, err
}

// followsItems reports whether the two lines above a header of several columns fill the same columns, as when a spreadsheet
// has sorted the header in among the items. One such line alone may be a title with a comma.
func (h header) followsItems(content string) bool {
	named := slices.DeleteFunc(slices.Clone(h.headings), func(heading string) bool { return heading == "" })
	if h.line < 3 || len(named) < 2 {
		return false
	}
	above := rows{rest: content, line: 1, separator: h.below.separator}
	for above.line < h.line-2 {
		above.skipLine()
	}
	for range 2 {
		row, err := above.next()
		if err != nil || !slices.EqualFunc(row, h.headings, func(c cell, heading string) bool { return c.filled() == (heading != "") }) {
			return false
		}
	}
	return true
}

// betterThan prefers the header with fewer missing keys, and then the header with more columns.
func (h header) betterThan(other header, keys []string) bool {
	return cmp.Or(cmp.Compare(len(other.missingKeys(keys)), len(h.missingKeys(keys))), cmp.Compare(len(h.headings), len(other.headings))) > 0
}

// missingKeys returns the keys that have no heading, in any letter case.
func (h header) missingKeys(keys []string) []string {
	searched := h.headings[:min(len(h.headings), maxKeys)]
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return containsFold(searched, key) })
}

func containsFold(words []string, word string) bool {
	return slices.ContainsFunc(words, func(other string) bool { return strings.EqualFold(word, other) })
}

// read returns the items below the header. It skips the empty rows and columns that spreadsheets add, and fills in the empty
// cells that spreadsheets omit at the end of a row.
func (h header) read(value func(cell) string) (file File, err error) {
	blank := v1alpha1.BatchItem{}
	for _, key := range h.headings {
		if _, taken := blank[key]; taken {
			return File{}, fmt.Errorf("line %d has two columns that are headed %.64q; rename one", h.line, key)
		} else if key != "" {
			blank[key] = ""
		}
	}
	for h.below.rest != "" {
		line := h.below.line
		row, err := h.below.next()
		switch {
		case err != nil:
			return File{}, err
		case isEmpty(row):
			continue
		case len(file.Items)*len(blank) > maxCells:
			return File{}, fmt.Errorf("by line %d it has %d rows of %d columns; remove those that the template does not use", line, len(file.Items), len(blank))
		}
		item := maps.Clone(blank)
		for column, c := range row {
			if column < len(h.headings) && h.headings[column] != "" {
				item[h.headings[column]] = value(c)
			} else if c.filled() {
				return File{}, fmt.Errorf("line %d has a value in column %d, which has no heading on line %d; give it one, or quote the cell that holds a %q",
					line, column+1, h.line, h.below.separator)
			}
		}
		if err := file.add(item, line); err != nil {
			return File{}, err
		}
	}
	return file, nil
}
