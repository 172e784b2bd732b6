package provenance

import (
	"fmt"
	"strings"
	"unicode"

	"gatehouse.dev/gatehouse/internal/text"
)

// clean gives a text plain line breaks, and writes out each character that could hide something.
func clean(s string) string {
	s = strings.NewReplacer(joiner, "", "\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(s, "\ufffd"))
	var b strings.Builder
	// Emoji and some scripts need a joiner or a selector or two after a character. More of them can carry a message.
	allowed := 0
	for _, r := range text.EscapeProse(s) {
		isModifier := unicode.In(r, unicode.Join_Control, unicode.Variation_Selector)
		switch {
		case isModifier && r <= 0xffff && allowed > 0:
			allowed--
			b.WriteRune(r)
		case isModifier || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r):
			allowed = 0
			fmt.Fprintf(&b, `\u%04x`, r)
		case r > unicode.MaxASCII && !unicode.IsSpace(r):
			allowed = 2
			b.WriteRune(r)
		default:
			allowed = 0
			b.WriteRune(r)
		}
	}
	return strings.TrimSpace(b.String())
}

func oneLine(s string) string { return strings.Join(strings.Fields(clean(s)), " ") }

// fit returns render(s), with s shortened until that has at most limit bytes. It cuts before it renders, as a later
// cut could leave a code block open, or make a command of a path.
func fit(s string, limit int, render func(string) string) string {
	for keep := min(len(s), limit); keep > 0; {
		kept := s
		if keep < len(s) {
			kept = strings.ToValidUTF8(s[:keep], "") + "…"
		}
		rendered := render(kept)
		if len(rendered) <= limit {
			return rendered
		}
		keep = keep * limit / (len(rendered) + len(rendered)/50)
	}
	return ""
}
