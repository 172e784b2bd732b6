// Package text handles text that users and models wrote. It decodes their files, escapes and shortens
// their text for display, and suggests the valid word for a misspelt one.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Cut shortens s to at most limit bytes, and appends a note that says how much is missing. It splits no character.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := limit
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return fmt.Sprintf("%s[cut: %d more bytes]", s[:end], len(s)-end)
}

// Start returns the first characters of s, and an ellipsis if there are more. A shortened result does not keep s in memory.
func Start(s string, characters int) string {
	for offset := range s {
		if characters == 0 {
			return s[:offset] + "…"
		}
		characters--
	}
	return s
}

// Line makes s one line of about limit bytes at most, escaped as by Escape.
func Line(s string, limit int) string {
	return Cut(Escape(strings.Join(strings.Fields(s), " ")), limit)
}

// Escape writes each control or invisible character as \uXXXX, except newline and tab, so that a terminal neither obeys nor
// hides it. The escapes are JSON's, so escaping encoded JSON does not change its meaning.
func Escape(s string) string { return escape(s, isInvisible) }

// Name is Escape for a path or a command that is shown on one line: it also escapes newline and tab.
func Name(s string) string { return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Escape(s)) }

// EscapeForJSON is Escape for text that will be encoded as JSON or YAML. It leaves the ASCII control characters for the
// encoder to escape.
func EscapeForJSON(s string) string {
	return escape(s, func(r rune) bool { return r >= ' ' && isInvisible(r) })
}

// EscapeProse is Escape for a model's answer. It keeps the zero-width joiners that some scripts and emoji need.
func EscapeProse(s string) string {
	return escape(s, func(r rune) bool { return !unicode.Is(unicode.Join_Control, r) && isInvisible(r) })
}

func escape(s string, needsEscape func(rune) bool) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, needsEscape) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case !needsEscape(r):
			b.WriteRune(r)
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			fmt.Fprintf(&b, `\u%04x\u%04x`, high, low)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

func isInvisible(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
