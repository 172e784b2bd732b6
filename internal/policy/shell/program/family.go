package program

import "strings"

// InFamily reports whether text matches a word of a subcommands entry, in which * stands for any characters.
func InFamily(word, text string) bool {
	first, rest, starred := strings.Cut(word, "*")
	if !starred {
		return word == text
	}
	text, found := strings.CutPrefix(text, first)
	for found {
		var part string
		if part, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(text, part)
		}
		_, text, found = strings.Cut(text, part)
	}
	return false
}

// mayBecome reports whether a word that begins with prefix may match a word of a subcommands entry.
func mayBecome(prefix, word string) bool {
	first, _, starred := strings.Cut(word, "*")
	return strings.HasPrefix(first, prefix) || starred && strings.HasPrefix(prefix, first)
}

// mayBeWord reports whether a is, or may become, an operand that matches a word of a subcommands entry.
// A * takes neither an option nor what comes before a subcommand, such as make's A=b.
func (r *row) mayBeWord(a Arg, word string) bool {
	switch {
	case strings.Contains(word, "*") && (isOption(a) || r.prelude != nil && r.prelude(a.Text) && !r.prelude(word)):
		return false
	case a.Computed:
		return mayBecome(a.Text, word)
	}
	return InFamily(word, a.Text)
}
