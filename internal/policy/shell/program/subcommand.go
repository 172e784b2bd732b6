package program

import (
	"slices"
	"strings"
)

// valueFollows says whether the word after the option a is its value. An option that the table does
// not list may or may not take one.
func (r *row) valueFollows(a Arg) Match {
	if a.Digits { // one number is read like any other
		a = Arg{Text: a.Text + "1"}
	}
	word := a.Text
	long := r.words || strings.HasPrefix(word, "--")
	switch {
	case strings.Contains(word, "="):
		return No
	case a.Computed:
		return Maybe
	case r.takesValue(word):
		return Yes
	case word == "--", listed(r.switches, word):
		return No
	case long:
		return Maybe
	}
	m := No
	for i := 1; i < len(word); i++ {
		name, last := shortNames[word[i]], i == len(word)-1
		switch {
		case r.takesValue(name) && last && m == No:
			return Yes
		case r.takesValue(name) && !last, listed(r.attached, name):
			return No
		case !listed(r.switches, name):
			m = Maybe
		}
	}
	return m
}

// splitAtSubcommand separates the global options from the subcommand and its arguments. If sure is false, any word
// of rest may be the subcommand.
func (r *row) splitAtSubcommand(args []Arg) (globals, rest []Arg, sure bool) {
	for i := 0; i < len(args); i++ {
		a := args[i]
		if a.Splits {
			return args[:i], args[i:], false
		}
		if !isOption(a) {
			if r.prelude != nil && r.prelude(a.Text) {
				continue
			}
			return args[:i], args[i:], !a.Computed
		}
		switch m := r.valueFollows(a); {
		case m == No, i+1 == len(args) && !a.Computed:
		case m == Maybe, args[i+1].Splits:
			return args[:i], args[i:], false
		default:
			i++
		}
	}
	return args, nil, true
}

// HasSubcommand says whether the first operands of the program, past global options, are words.
func HasSubcommand(name string, args []Arg, words []string) Match {
	if len(words) == 0 {
		return Yes
	}
	r := lookup(name)
	m := r.startsWith(args, words)
	if name == "git" {
		return reconfiguredGit(r, args, words[0], m)
	}
	return m
}

// parseState is the state of one possible way to parse the arguments.
type parseState struct {
	row     *row // whose options apply here
	matched int  // how many of the wanted words it has seen
	value   bool // the next word is an option's value
}

// startsWith says whether the first operands in args are words. It follows all possible parses at once, so that the
// cost stays linear.
func (r *row) startsWith(args []Arg, words []string) Match {
	var found, missed bool
	var space [2][8]parseState
	now, next := append(space[0][:0], parseState{row: r}), space[1][:0]
	for _, a := range args {
		for _, at := range now {
			word := words[at.matched]
			mayBeOption := isOption(a) || a.Computed && a.Text == ""
			switch {
			case a.Splits && (at.value || mayBeOption || mayBecome(a.Text, word)):
				found, missed = true, true
			case at.value:
				next = addState(next, parseState{at.row, at.matched, false})
			case at.row.mayBeWord(a, word):
				missed = missed || a.Computed
				if at.matched+1 == len(words) {
					found = true
					continue
				}
				next = addState(next, parseState{at.row.within(word), at.matched + 1, false})
				if mayBeOption {
					next = at.pastOption(next, Maybe)
				}
			case mayBeOption:
				next = at.pastOption(next, at.row.valueFollows(a))
			case at.row.prelude != nil && at.row.prelude(a.Text):
				found, missed = found || a.Splits, missed || a.Splits
				next = addState(next, at)
			default:
				missed = true
			}
		}
		now, next = next, now[:0]
		if len(now) == 0 {
			break
		}
	}
	if found && (missed || len(now) > 0) {
		return Maybe
	}
	return yesIf(found)
}

// within returns the row whose options apply after the subcommand word.
func (r *row) within(word string) *row {
	if sub, ok := r.subByName[word]; ok && (sub.values != "" || sub.switches != "") {
		return sub
	}
	return r
}

func (at parseState) pastOption(states []parseState, valueFollows Match) []parseState {
	if valueFollows != Yes {
		states = addState(states, at)
	}
	if valueFollows != No {
		at.value = true
		states = addState(states, at)
	}
	return states
}

func addState(states []parseState, at parseState) []parseState {
	if slices.Contains(states, at) {
		return states
	}
	return append(states, at)
}
