package command

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// matchAnySpelling is match under every name of the program. A rule that asks or blocks also gets Maybe for a
// command that includes the rule's subcommand or spells its flag differently. loose is set if only that made it
// match.
func (r *rule) matchAnySpelling(s *subject) (match program.Match, loose bool) {
	match = r.match(s)
	if match == program.Yes {
		return match, false
	}
	loose = match == program.No && r.matchesLoosely(s)
	if program.HasOtherNames(s.Name) {
		for _, name := range r.names {
			other, same := s.as(name)
			if same == program.No {
				continue
			}
			if same == program.Yes {
				match = max(match, r.match(other))
			}
			loose = loose || r.withWrapper(name).matchesLoosely(other)
		}
	}
	if loose && match == program.No {
		return program.Maybe, true
	}
	return match, false
}

// withWrapper returns the rule with a build wrapper's path, such as ./gradlew, replaced by its name, which is an
// alias of gradle.
func (r *rule) withWrapper(entry pattern) *rule {
	if !entry.isPath || !program.IsBuildWrapper(entry.base().text) {
		return r
	}
	byName := *r
	byName.names = []pattern{entry.base()}
	return &byName
}

// matchesLoosely reports whether a rule that asks or blocks matches a spelling that would not satisfy an allow rule.
func (r *rule) matchesLoosely(s *subject) bool {
	if r.action == v1alpha1.ActionAllow {
		return false
	}
	s.loosely = true
	defer func() { s.loosely = false }()
	return r.match(s) != program.No
}

// allowsOnlyAsAlias reports whether the rule is an allow that lists the program only under another name.
func (r *rule) allowsOnlyAsAlias(s *subject) bool {
	return r.action == v1alpha1.ActionAllow && !r.namesProgram(s.Name) && r.namesAlias(s)
}

// distinguishesAlias reports whether the rule names the program but none of the aliases that the allow rule uses for it. The
// author then meant the names to differ, as with an allow for pip above a block on pip3.
func (r *rule) distinguishesAlias(allow *rule, s *subject) bool {
	return r.namesProgram(s.Name) && !slices.ContainsFunc(allow.names, func(p pattern) bool {
		_, same := s.as(p)
		return same == program.Yes && r.namesProgram(p.text)
	})
}
