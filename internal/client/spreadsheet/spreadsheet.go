// Package spreadsheet makes CSV files safe to open in a spreadsheet.
package spreadsheet

import (
	"regexp"
	"strings"
	"unicode"

	"gatehouse.dev/gatehouse/internal/text"
)

// maxCell is below the 32,767 characters that a cell of Excel holds.
const maxCell = 32_000

// formulaStart matches the start of a formula, in ASCII or full-width form, after any characters that a spreadsheet may
// trim.
const formulaStart = `[\pZ\p{Cf}"]*[-=+@－＝＋＠]`

var (
	startsFormula = regexp.MustCompile(`^(?:[\t\n']|` + formulaStart + `)`)
	// A spreadsheet that expects a separator other than the comma ignores the quotes, and starts a new cell after each
	// of these.
	formulaAfterSeparator = regexp.MustCompile(`([;\t\n])(` + formulaStart + `)`)
	constant              = regexp.MustCompile(`^(?i:true|false)$|^#[A-Z/0_]+[!?]?$`)
	// valueWords matches the letters that may occur in a number, a date or a time.
	valueWords = regexp.MustCompile(`(?i)jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|` +
		`sep(t(ember)?)?|oct(ober)?|nov(ember)?|dec(ember)?|[ap]m?\b|\d[etz]`)
)

// TextCell returns a CSV cell that a spreadsheet shows as the text s. It puts an apostrophe before anything that would
// be run as a formula, or converted to a number, a date or another value.
func TextCell(s string) string {
	cell := formulaAfterSeparator.ReplaceAllString(text.EscapeProse(s), "$1'$2")
	if startsFormula.MatchString(cell) || isValue(strings.TrimSpace(cell)) {
		cell = "'" + cell
	}
	return text.Cut(cell, maxCell)
}

func isValue(cell string) bool {
	const longest = 400 // No number that a spreadsheet holds has more digits.
	if len(cell) > longest || strings.IndexAny(cell, "[{") == 0 {
		return false
	}
	return constant.MatchString(cell) ||
		strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(valueWords.ReplaceAllString(cell, ""), unicode.IsLetter)
}

// WithBOM adds a byte order mark to a file that is not plain ASCII. Without the mark, Excel misreads UTF-8.
func WithBOM(file string) string {
	if strings.ContainsFunc(file, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "\ufeff" + file
	}
	return file
}
