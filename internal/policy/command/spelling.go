package command

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// matchAnySpelling is match, under each name of the program. A rule that asks or blocks also may match
// what only includes its subcommand, or spells its flag differently; loose says that only this made it match.
func (r *rule) matchAnySpelling(s *subject) (match program.Match, loose bool) {
	if match = r.match(s); match == program.Yes {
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

// withWrapper returns the rule with a name in place of a path such as ./gradlew, which stands for gradle.
func (r *rule) withWrapper(entry pattern) *rule {
	if !entry.isPath || !program.IsBuildWrapper(entry.base().text) {
		return r
	}
	byName := *r
	byName.names = []pattern{entry.base()}
	return &byName
}

// matchesLoosely reports whether a block or an approve holds for a spelling that is not enough for an allow.
func (r *rule) matchesLoosely(s *subject) bool {
	if r.action == v1alpha1.ActionAllow {
		return false
	}
	s.loosely = true
	defer func() { s.loosely = false }()
	return r.match(s) != program.No
}

// allowsOnlyAsAlias reports whether the rule is an allow that knows the program only by another name.
func (r *rule) allowsOnlyAsAlias(s *subject) bool {
	return r.action == v1alpha1.ActionAllow && !r.namesProgram(s.Name) && r.namesOtherwise(s)
}

// tellsApart reports whether the rule names the program, and none of the other names that the allow has
// for it. Its author then meant them to differ, as with an allow for pip above a block on pip3.
func (r *rule) tellsApart(allow *rule, s *subject) bool {
	return r.namesProgram(s.Name) && !slices.ContainsFunc(allow.names, func(p pattern) bool {
		_, same := s.as(p)
		return same == program.Yes && r.namesProgram(p.text)
	})
}
