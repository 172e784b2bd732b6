package program

import (
	"slices"
	"strings"
)

// goalSyntax describes the operands of a program that runs each of them, as make does.
type goalSyntax struct {
	// assignments is set if NAME=VALUE is not a goal.
	assignments bool
	// counts are options whose value is the next word only if that is a number: make -j.
	counts string
	// namespaced is set if the operands are goals only when the first has a colon: rails db:drop db:create.
	namespaced bool
	// passesRest is set if the words after "--" are arguments for the goals.
	passesRest bool
	// separators are the characters between a goal's name and its arguments, its project or another goal.
	separators string
	// within reports whether goal does no more than the word of a rule. mayRun reports whether goal may do what that
	// word does.
	within, mayRun func(goal, word string) bool
}

// goal is an operand that the program runs. A doubtful goal may be the value of an option instead.
type goal struct {
	Arg
	doubtful bool
}

// maxGoals is how many goals are tracked. The rest count as one unknown goal.
const maxGoals = 100

var anyGoal = goal{Arg{Computed: true, Splits: true}, true}

// isOrdinaryCommand reports whether the operands are a subcommand and its arguments, as in rails generate model.
func (s *goalSyntax) isOrdinaryCommand(goals []goal) bool {
	return s.namespaced && (len(goals) == 0 || !goals[0].Computed && !strings.Contains(goals[0].Text, ":"))
}

func (s *spelling) readGoals(args []Arg) (goals []goal) {
	value, count, options := No, false, true
	for _, a := range args {
		isValue, isCount := value, count
		value, count = No, false
		switch {
		case len(goals) >= maxGoals:
			return append(goals, anyGoal)
		case a.unbounded():
			goals = append(goals, anyGoal)
		case a.Splits && isValue == Yes:
			goals = append(goals, goal{a, true})
		case isValue == Yes:
		case isCount && a.Digits && a.Text == "":
		case isCount && !a.Computed && a.Text != "" && strings.Trim(a.Text, "0123456789.") == "":
		case options && a.is("--"):
			if s.goals.passesRest && isValue == No {
				return goals
			}
			options = false
		case options && isOption(a):
			value, count = s.goalOption(a)
			if isValue == Maybe { // this option may itself be a value
				value = min(value, Maybe)
			}
		case s.goals.assignments && isAssignment(a.Text):
		default:
			goals = append(goals, goal{a, isValue == Maybe})
			if a.Computed && a.Text == "" { // it may be an option
				value = Maybe
			}
		}
	}
	return goals
}

// goalOption says whether the word after the option a is its value. count is set if that word is the value only when
// it is a number.
func (s *spelling) goalOption(a Arg) (value Match, count bool) {
	if listed(s.goals.counts, a.Text) {
		return No, true
	}
	value = s.reader.valueFollows(a)
	last := shortNames[a.Text[len(a.Text)-1]]
	return value, value == No && !strings.HasPrefix(a.Text, "--") && listed(s.goals.counts, last)
}

// Goal returns the request's goal if that is literal, and whether it may be the value of an option instead.
func (q Request) Goal() (name string, mayBeValue bool) {
	if len(q.goals) == 0 || q.goals[q.goal].Computed {
		return "", false
	}
	return q.goals[q.goal].Text, q.goals[q.goal].doubtful
}

// isGoal says whether words are consecutive goals of the command that include this request's goal.
func (q Request) isGoal(words []string) Match {
	m := No
	for first := max(0, q.goal+1-len(words)); first <= q.goal && first+len(words) <= len(q.goals); first++ {
		all := Yes
		for i, word := range words {
			all = min(all, q.spelling.goals.is(q.goals[first+i], word))
		}
		m = max(m, all)
	}
	if !slices.ContainsFunc(q.goals, func(g goal) bool { return !g.doubtful }) { // the default goal may run instead
		return min(m, Maybe)
	}
	return m
}

func (s *goalSyntax) is(g goal, word string) Match {
	switch {
	case g.Computed:
		return min(Maybe, yesIf(mayBecome(g.Text, word)))
	case strings.Contains(g.Text, ";"): // sbt runs each part, so no * may cover it
		return yesIf(g.Text == word)
	}
	return yesIf(MatchesWord(word, g.Text) || s.within != nil && s.within(g.Text, word))
}

// includesGoal reports whether the command may run all of words, in any order, and this request may run one of them.
func (q Request) includesGoal(words []string) bool {
	isOwn := func(word string) bool { return q.spelling.mayRun(q.goals[q.goal], word) }
	isMissing := func(word string) bool {
		return !slices.ContainsFunc(q.goals, func(g goal) bool { return q.spelling.mayRun(g, word) })
	}
	return len(q.goals) > 0 && slices.ContainsFunc(words, isOwn) && !slices.ContainsFunc(words, isMissing)
}

func (s *spelling) mayRun(g goal, word string) bool {
	if g.Computed && !g.Glob && (s.goals.separators != "" || s.goals.mayRun != nil) {
		return true // the rest of it may be a separator and any name
	}
	wanted := []string{word}
	for included, others := range s.includes {
		if MatchesWord(word, included) {
			wanted = append(wanted, strings.Fields(others)...)
		}
	}
	names := strings.FieldsFunc(g.Text, func(c rune) bool { return strings.ContainsRune(s.goals.separators, c) })
	for _, name := range append(names, strings.TrimPrefix(g.Text, "./")) {
		for _, w := range wanted {
			if MatchesWord(w, name) || s.goals.mayRun != nil && s.goals.mayRun(name, w) {
				return true
			}
		}
	}
	return s.goals.is(g, word) != No
}
