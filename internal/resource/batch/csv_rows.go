package batch

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gatehouse.dev/gatehouse/internal/text"
)

// cell is a field of a CSV row. Its text has no enclosing quotes.
type cell struct {
	text   string
	quoted bool
}

// trimmed returns the text without the spaces that people type beside a separator. A quoted cell keeps its spaces.
func (c cell) trimmed() string {
	if c.quoted {
		return c.text
	}
	return strings.TrimSpace(c.text)
}

func (c cell) filled() bool { return strings.TrimSpace(c.text) != "" }

func isEmpty(row []cell) bool { return !slices.ContainsFunc(row, cell.filled) }

// rows splits CSV into rows. encoding/csv does not fit: to accept `a 3" bolt` it needs LazyQuotes, with which an unclosed
// quote swallows the rows below it, and its TrimLeadingSpace drops the empty cells between tabs.
type rows struct {
	// rest is the text that has not been read, and line is the line on which rest starts.
	rest      string
	line      int
	separator string
}

func (r *rows) next() (row []cell, err error) {
	for more := true; more; {
		c, err := r.cell()
		if err != nil {
			return nil, err
		}
		row = append(row, c)
		r.rest, more = strings.CutPrefix(r.rest, r.separator)
	}
	r.skipLine()
	return row, nil
}

// skipLine moves to the start of the next line.
func (r *rows) skipLine() {
	r.rest = r.rest[indexAnyOrEnd(r.rest, "\r\n"):]
	r.rest = strings.TrimPrefix(strings.TrimPrefix(r.rest, "\r"), "\n")
	r.line++
}

// cell reads up to the next separator or line end. Only a quote at the start of a cell has a meaning.
func (r *rows) cell() (cell, error) {
	ends := r.separator + "\r\n"
	isPadding := func(c rune) bool { return unicode.IsSpace(c) && !strings.ContainsRune(ends, c) }
	inside, quoted := strings.CutPrefix(strings.TrimLeftFunc(r.rest, isPadding), `"`)
	if !quoted {
		value := r.rest[:indexAnyOrEnd(r.rest, ends)]
		r.rest = r.rest[len(value):]
		return cell{text: value}, nil
	}
	const fix = `put the whole cell in quotes, and double each quote within it, as in "a ""b"" c"`
	end := closingQuote(inside)
	if end < 0 {
		return cell{}, fmt.Errorf("line %d opens a quote that is not closed; %s", r.line, fix)
	}
	value, after := inside[:end], strings.TrimLeftFunc(inside[end+1:], isPadding)
	if indexAnyOrEnd(after, ends) > 0 {
		return cell{}, fmt.Errorf("line %d has a cell that goes on after its closing quote; %s", r.line, fix)
	}
	r.rest, r.line = after, r.line+lineEnds(value)
	return cell{text: strings.ReplaceAll(strings.ReplaceAll(value, `""`, `"`), "\r\n", "\n"), quoted: true}, nil
}

// closingQuote returns the index of the first quote that is not doubled, or -1.
func closingQuote(s string) int {
	for i := 0; i < len(s); i++ {
		if strings.HasPrefix(s[i:], `""`) {
			i++
		} else if s[i] == '"' {
			return i
		}
	}
	return -1
}

func lineEnds(s string) int { return text.LineAt(s, len(s)) - 1 }

func indexAnyOrEnd(s, chars string) int {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return i
	}
	return len(s)
}
