package program

import (
	"slices"
	"strings"
)

// Request is one thing that a command asks of a program: its subcommand, or one of its goals.
type Request struct {
	name     string
	args     []Arg
	spelling *spelling // nil if the tables have none
	goals    []goal    // all goals of the command
	goal     int       // the index of this request's goal
}

// Requests returns a request for each goal of a program such as make, and otherwise one request.
func Requests(name string, args []Arg) []Request {
	base, _ := cutVersion(name)
	q := Request{name: name, args: args, spelling: spellings[base]}
	if q.runsGoals() {
		q.goals = q.spelling.readGoals(args)
		if q.spelling.goals.isOrdinaryCommand(q.goals) {
			q.spelling, q.goals = nil, nil
		}
	}
	all := make([]Request, max(1, len(q.goals)))
	for q.goal = range all {
		all[q.goal] = q
	}
	return all
}

// As returns the request under another name of the program, with the arguments that the function As returned.
func (q Request) As(name string, args []Arg) Request {
	if q.runsGoals() { // all the names of such a program share one spelling
		return q
	}
	return Requests(name, args)[0]
}

func (q Request) runsGoals() bool { return q.spelling != nil && q.spelling.goals != nil }

// Is says whether the request is the subcommand words, under that name or an alias.
func (q Request) Is(words []string) Match {
	switch {
	case q.spelling == nil:
		return HasSubcommand(q.name, q.args, words)
	case q.runsGoals():
		return q.isGoal(words)
	}
	m := No
	for _, form := range q.spelling.forms(words) {
		m = max(m, q.startsWith(form))
	}
	return m
}

// Includes reports whether the request may do what the subcommand words does without being that subcommand, as an
// abbreviation or a later phase of a build does. That is enough to block the request, but not to allow it.
func (q Request) Includes(words []string) bool {
	s := q.spelling
	switch {
	case s == nil:
		return false
	case q.runsGoals():
		return q.includesGoal(words)
	}
	if _, rest, _ := s.reader.splitAtSubcommand(q.args); len(rest) > 0 && !isOption(rest[0]) && s.isScript(rest[0].Text) &&
		s.reader.startsWith(slices.Concat([]Arg{{Text: "run"}}, rest), words) != No {
		return true
	}
	forms := s.forms(words)
	for _, form := range slices.Clone(forms) {
		for included, others := range s.includes {
			if rest, ok := cutPhrase(form, strings.Fields(included)); ok {
				for _, other := range phrases(others) {
					if len(rest) > 0 && other[len(other)-1] == "*" { // it stands for the rest
						other = other[:len(other)-1]
					}
					forms = append(forms, s.forms(slices.Concat(other, rest))...)
				}
			}
		}
	}
	prefixes := append(phrases(s.prefixes), nil)
	for _, form := range forms {
		for _, variant := range append(s.looseForms(form), form) {
			for _, prefix := range prefixes {
				if q.holds(slices.Concat(prefix, variant)) {
					return true
				}
			}
		}
	}
	return false
}

// holds reports whether the request may start with the operands of a phrase, and may have the phrase's flags.
func (q Request) holds(phrase []string) bool {
	var operands []string
	for _, word := range phrase {
		if !strings.HasPrefix(word, "-") {
			operands = append(operands, word)
		} else if HasFlag(q.name, q.args, word) == No {
			return false
		}
	}
	return q.startsWith(operands) != No
}

func (q Request) startsWith(words []string) Match {
	s := q.spelling
	m := s.reader.startsWith(q.args, words)
	if q.name == "git" {
		return reconfiguredGit(s.reader, q.args, words[0], m)
	}
	asksForInfo := func(a Arg) bool { return listed("-v --version -h --help", a.Text) }
	if m != Yes && len(words) == 1 && words[0] == s.bare && !slices.ContainsFunc(q.args, asksForInfo) {
		m = max(m, s.reader.startsWith(append(slices.Clip(q.args), Arg{Text: s.bare}), words))
	}
	return m
}
