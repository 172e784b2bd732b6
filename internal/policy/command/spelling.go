package command

import (
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/shell/program"
)

const otherSpelling = "it is another way to do what the rule names"

// matchAnySpelling is match, under each name of the program. A rule that asks or blocks also may match
// what only includes its subcommand, or spells its flag differently; otherwise is then true.
func (r *rule) matchAnySpelling(s *subject) (match program.Match, otherwise bool) {
	if match = r.match(s); match == program.Yes {
		return match, false
	}
	otherwise = match == program.No && r.mayMatch(s)
	if program.HasOtherNames(s.Name) {
		for _, name := range r.names {
			other, same := s.as(name)
			if same == program.No {
				continue
			}
			if same == program.Yes {
				match = max(match, r.match(other))
			}
			otherwise = otherwise || r.withWrapper(name).mayMatch(other)
		}
	}
	if otherwise && match == program.No {
		return program.Maybe, true
	}
	return match, false
}

// withWrapper returns the rule with a name in place of a path such as ./gradlew, which stands for gradle.
func (r *rule) withWrapper(entry pattern) *rule {
	if !entry.isPath || !program.IsBuildWrapper(entry.base().text) {
		return r
	}
	byName := *r
	byName.names = []pattern{entry.base()}
	return &byName
}

// unmatchedGoal is the reason why one goal gets the default, where a rule allows another.
func unmatchedGoal(request program.Request) string {
	switch name, mayBeValue := request.Goal(); {
	case name == "":
		return ""
	case mayBeValue:
		return fmt.Sprintf("no rule matches %q, which may be a goal or the value of an option", name)
	default:
		return fmt.Sprintf("no rule matches the goal %q", name)
	}
}

func (r *rule) mayMatch(s *subject) bool {
	if r.action == v1alpha1.ActionAllow {
		return false
	}
	s.loosely = true
	defer func() { s.loosely = false }()
	return r.match(s) != program.No
}

// as returns the subject as a use of the program with another name, and whether it is one.
func (s *subject) as(entry pattern) (*subject, program.Match) {
	name := entry.text
	if entry.isPath {
		name = entry.base().text
	}
	args, same := program.As(name, s.Name, s.Args)
	if same == program.No || name == s.Name {
		return nil, program.No
	}
	if entry.isPath { // .venv/bin/pip3 is another file than .venv/bin/pip
		same = program.Maybe
	}
	return &subject{Command: s.As(name, args), request: s.request.As(name, args)}, same
}

func (s *subject) hasSubcommand(words []string) program.Match {
	match := s.request.Is(words)
	if match == program.No && s.loosely && s.request.Includes(words) {
		return program.Maybe
	}
	return match
}

func (s *subject) hasFlag(flag string) program.Match {
	match := program.HasFlag(s.Name, s.OwnArgs(), flag)
	if match == program.No && s.loosely && program.MayHaveFlag(s.Name, s.OwnArgs(), flag) {
		return program.Maybe
	}
	return match
}
