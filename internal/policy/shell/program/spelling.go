package program

import (
	"slices"
	"strings"
)

// spelling lists the equivalent ways to write the subcommands of a program. In its lists, spaces separate words and
// commas separate phrases.
type spelling struct {
	names string

	// values and switches are the options that take a value and that take none, in addition to those in the
	// program's row. An option in neither list is tried both ways.
	values, switches string
	// words is set if -name is one option, and not a cluster of letters.
	words bool
	// subs gives the options that follow a subcommand, where they differ.
	subs []row

	// aliases are groups of subcommands that mean the same.
	aliases []string
	// nouns are groups of words that mean the same after a subcommand: kubectl delete ns.
	nouns []string
	// bare is the subcommand that runs when none is given.
	bare string
	// includes maps a subcommand or a goal to the others that may do the same, and more. A phrase may
	// end in a flag.
	includes map[string]string
	// prefixes are phrases that may stand before a subcommand: yarn workspace NAME add.
	prefixes string
	// builtins, if set, are the subcommands that are not short for "run NAME".
	builtins string
	// abbreviated is set if a prefix of a subcommand stands for that subcommand, unless the prefix is an alias or is
	// listed in whole.
	abbreviated bool
	whole       string

	// goals is set if every operand is a goal that runs.
	goals *goalSyntax

	reader *row         // the program's row, with the options above
	groups [][][]string // aliases, as words
}

var spellings = map[string]*spelling{}

// indexSpellings must run after the rows are indexed.
func indexSpellings(tables ...[]spelling) {
	for _, s := range slices.Concat(tables...) {
		for _, group := range s.aliases {
			s.groups = append(s.groups, phrases(group))
		}
		for name := range strings.FieldsSeq(s.names) {
			own, reader := s, *lookup(name)
			reader.values += " " + s.values
			reader.switches += " " + s.switches
			reader.words = reader.words || s.words
			reader.subByName = index(reader.subs, s.subs)
			own.reader = &reader
			spellings[name] = &own
		}
	}
}

func phrases(list string) (all [][]string) {
	for phrase := range strings.SplitSeq(list, ",") {
		if words := strings.Fields(phrase); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

// forms returns the subcommand words, and every equivalent spelling of that subcommand.
func (s *spelling) forms(words []string) [][]string {
	forms := [][]string{words}
	add := func(parts ...[]string) {
		form := slices.Concat(parts...)
		if !slices.ContainsFunc(forms, func(f []string) bool { return slices.Equal(f, form) }) {
			forms = append(forms, form)
		}
	}
	for i := 0; i < len(forms); i++ {
		form := forms[i]
		for _, group := range s.groups {
			for _, phrase := range group {
				if rest, ok := cutPhrase(form, phrase); ok {
					for _, alias := range group {
						add(alias, rest)
					}
				}
			}
		}
		for _, group := range s.nouns {
			if len(form) > 1 && listed(group, form[1]) {
				for noun := range strings.FieldsSeq(group) {
					add(form[:1], []string{noun}, form[2:])
				}
			}
		}
		switch {
		case s.isScript(form[0]):
			add([]string{"run"}, form)
		case len(form) > 1 && form[0] == "run" && s.isScript(form[1]):
			add(form[1:])
		}
	}
	return forms
}

// cutPhrase reports whether a rule's words cover phrase or start with it, and returns those that follow it.
func cutPhrase(words, phrase []string) (rest []string, ok bool) {
	n := min(len(words), len(phrase))
	return words[n:], slices.EqualFunc(words[:n], phrase[:n], MatchesWord)
}

// isScript reports whether a rule's word can only name scripts of the project.
func (s *spelling) isScript(word string) bool {
	for builtin := range strings.FieldsSeq(s.builtins) {
		if MatchesWord(word, builtin) {
			return false
		}
	}
	return s.builtins != ""
}

// looseForms returns the spellings that may, but need not, mean the same as form.
func (s *spelling) looseForms(form []string) (loose [][]string) {
	first, _, _ := strings.Cut(form[0], "*")
	for n := 1; s.abbreviated && n < len(first); n++ {
		if start := first[:n]; !s.isWhole(start) {
			loose = append(loose, slices.Concat([]string{start}, form[1:]))
		}
	}
	if s.builtins != "" { // the project may have a script of the same name
		loose = append(loose, slices.Concat([]string{"run"}, form))
	}
	if s.nouns != nil && len(form) > 1 { // pod/web, deployments.apps and pods,secrets
		noun := form[1]
		for _, word := range []string{noun + ".*", noun + ",*", "*," + noun, "*," + noun + ",*"} {
			loose = append(loose, slices.Concat(form[:1], []string{word}, form[2:]))
		}
		name := "*"
		if len(form) > 2 {
			name = form[2]
		}
		object := noun + "/" + name // it may follow others: pod/web secret/db
		loose = append(loose, []string{form[0], object}, []string{form[0], "*/*", object}, []string{form[0], "*/*", "*/*", object})
	}
	return loose
}

func (s *spelling) isWhole(word string) bool {
	return listed(s.whole, word) || slices.ContainsFunc(s.groups, func(group [][]string) bool {
		return slices.ContainsFunc(group, func(phrase []string) bool { return phrase[0] == word })
	})
}
