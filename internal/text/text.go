// Package text handles text that users and models wrote. It decodes their files, escapes and shortens
// their text for display, and suggests the valid word for a misspelt one.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Cut shortens s to at most limit bytes and a note that says so. It splits no character.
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

// Line makes s one line of at most about limit bytes, on which every character shows as itself.
func Line(s string, limit int) string {
	return Cut(Escape(strings.Join(strings.Fields(s), " ")), limit)
}

// Escape writes as \uXXXX each character that a terminal would obey or hide, other than newline and
// tab. The escapes are JSON's, so escaping encoded JSON leaves its meaning as it was.
func Escape(s string) string { return escape(s, deceptive) }

// Name is Escape for a path or a command that is shown on one line: it also escapes newline and tab.
func Name(s string) string { return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Escape(s)) }

// EscapeForJSON is Escape for a text that will be shown as JSON or YAML. It leaves alone the ASCII
// control characters, which those escape themselves.
func EscapeForJSON(s string) string {
	return escape(s, func(r rune) bool { return r >= ' ' && deceptive(r) })
}

// EscapeProse is Escape for an answer. It leaves alone the joiners that some scripts and emoji need.
func EscapeProse(s string) string {
	return escape(s, func(r rune) bool { return !unicode.Is(unicode.Join_Control, r) && deceptive(r) })
}

func escape(s string, deceptive func(rune) bool) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, deceptive) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case !deceptive(r):
			b.WriteRune(r)
		case r > 0xffff:
			r -= 0x10000
			fmt.Fprintf(&b, `\u%04x\u%04x`, 0xd800+r>>10, 0xdc00+r&0x3ff)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

func deceptive(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
