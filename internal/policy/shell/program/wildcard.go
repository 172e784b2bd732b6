package program

import "strings"

// MatchesWord reports whether text matches a word of a subcommands entry, in which * stands for any characters.
func MatchesWord(word, text string) bool {
	first, rest, starred := strings.Cut(word, "*")
	if !starred {
		return word == text
	}
	text, found := strings.CutPrefix(text, first)
	for found {
		var part string
		part, rest, starred = strings.Cut(rest, "*")
		if !starred {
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

// mayBeWord reports whether a is, or may expand to, an operand that matches a word of a subcommands entry. A *
// matches neither an option nor an operand that precedes the subcommand, such as make's A=b.
func (r *row) mayBeWord(a Arg, word string) bool {
	switch {
	case strings.Contains(word, "*") && (isOption(a) || r.prelude != nil && r.prelude(a.Text) && !r.prelude(word)):
		return false
	case a.Computed:
		return mayBecome(a.Text, word)
	}
	return MatchesWord(word, a.Text)
}
