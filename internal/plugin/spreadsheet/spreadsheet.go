// Package spreadsheet writes CSV in which anyone's text stays text when a spreadsheet opens it.
package spreadsheet

import (
	"regexp"
	"strings"
	"unicode"

	"gatehouse.dev/gatehouse/internal/text"
)

// maxCell is below the 32,767 characters that a cell of Excel holds.
const maxCell = 32_000

// formula is how one starts, also in the wide forms of East Asian locales, and after what may be trimmed.
const formula = `[\pZ\p{Cf}"]*[-=+@－＝＋＠]`

var (
	active = regexp.MustCompile(`^(?:[\t\n']|` + formula + `)`)
	// A spreadsheet that expects another separator sees no quotes, and starts a cell after each of these.
	activeWithin = regexp.MustCompile(`([;\t\n])(` + formula + `)`)
	constant     = regexp.MustCompile(`^(?i:true|false)$|^#[A-Z/0_]+[!?]?$`)
	// valueWords are those that a number, a date or a time may hold.
	valueWords = regexp.MustCompile(`(?i)jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|` +
		`sep(t(ember)?)?|oct(ober)?|nov(ember)?|dec(ember)?|[ap]m?\b|\d[etz]`)
)

// Text returns the cell for a text. An apostrophe stands before what would be run as a formula, or be
// changed into a number, a date or another value.
func Text(s string) string {
	cell := activeWithin.ReplaceAllString(text.EscapeProse(s), "$1'$2")
	if active.MatchString(cell) || isValue(strings.TrimSpace(cell)) {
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

// Marked returns a file with the byte order mark without which Excel misreads all but ASCII, if it needs one.
func Marked(file string) string {
	if strings.ContainsFunc(file, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "\ufeff" + file
	}
	return file
}
