package command

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// rule is a compiled CommandRule. A condition that is empty holds for every command.
type rule struct {
	field       string
	names       []pattern
	subcommands [][]string
	flags       []string
	effects     program.Effects
	readOnly    bool
	action      v1alpha1.Action
	message     string
}

// namesProgram reports whether the rule singles out a program, which * does not.
func (r *rule) namesProgram(name string) bool {
	return slices.ContainsFunc(r.names, func(p pattern) bool { return !p.isPath && p.matches(name) && p != anyName })
}

func (r *rule) takesAnyName() bool { return len(r.names) == 0 || slices.Contains(r.names, anyName) }

func (r *rule) matchesAll() bool {
	return r.takesAnyName() && len(r.subcommands)+len(r.flags) == 0 && r.effects == 0 && !r.readOnly
}

// singlesOut reports whether the rule may mean this very program, by a name or by a path.
func (r *rule) singlesOut(s *subject) bool {
	return r.namesProgram(s.Name) || r.mayMean(s) || r.matchPath(s) != program.No || r.namesOtherwise(s)
}

// namesOtherwise reports whether the rule has another name for the program, such as pip3 for pip.
func (r *rule) namesOtherwise(s *subject) bool {
	return program.HasOtherNames(s.Name) && slices.ContainsFunc(r.names, func(p pattern) bool {
		_, same := s.as(p)
		return same != program.No
	})
}

// mayMean reports whether the rule names a module by an alias, or may name a target that is computed.
func (r *rule) mayMean(s *subject) bool {
	if !s.computed {
		return slices.ContainsFunc(s.Aliases, r.namesProgram)
	}
	return slices.ContainsFunc(r.names, func(p pattern) bool { return p != anyName && p.isPath != s.Module })
}

// matchPath says whether the program is a file that the rule names.
func (r *rule) matchPath(s *subject) program.Match {
	if s.Exempt || s.Name == "" || !slices.ContainsFunc(r.names, func(p pattern) bool { return p.isPath }) {
		return program.No
	}
	at, named := s.location(), 0
	for _, file := range at.Paths {
		if slices.ContainsFunc(r.names, func(p pattern) bool { return p.isPath && p.matches(file) }) {
			named++
		}
	}
	switch {
	case at.Certain && named == len(at.Paths):
		return program.Yes
	case named > 0, at.Anywhere && slices.ContainsFunc(r.names, func(p pattern) bool { return p.isPath && p.base().matches(s.Name) }):
		return program.Maybe
	}
	return program.No
}

// matchName says whether the rule's commands hold, and returns the subject as the other conditions see it.
func (r *rule) matchName(s *subject) (program.Match, *subject) {
	byPath, anyProgram := r.matchPath(s), r.takesAnyName()
	switch {
	case byPath == program.Yes:
		return program.Yes, s.trusted()
	case anyProgram && len(r.subcommands)+len(r.flags) == 0:
		return program.Yes, s
	case anyProgram || r.namesProgram(s.Name):
		if s.Doubt != "" {
			return program.Maybe, s
		}
		return program.Yes, s
	case r.mayMean(s):
		return program.Maybe, s
	}
	return byPath, s
}

// match says whether all the conditions hold.
func (r *rule) match(s *subject) program.Match {
	name, s := r.matchName(s)
	if name == program.No {
		return program.No
	}
	return min(name, r.matchUse(s))
}

func (r *rule) matchSubcommands(s *subject) program.Match {
	if len(r.subcommands) == 0 {
		return program.Yes
	}
	return best(r.subcommands, s.hasSubcommand)
}

func (r *rule) matchFlags(s *subject) program.Match {
	if len(r.flags) == 0 {
		return program.Yes
	}
	return best(r.flags, s.hasFlag)
}

// matchUse says whether the conditions other than commands hold.
func (r *rule) matchUse(s *subject) program.Match {
	match := r.matchSubcommands(s)
	if match != program.No {
		match = min(match, r.matchFlags(s))
	}
	if r.effects != 0 && match != program.No {
		match = min(match, s.hasEffect(r.effects))
	}
	if r.readOnly && match != program.No {
		match = min(match, s.onlyReads())
	}
	return match
}

func best[T any](entries []T, match func(T) program.Match) program.Match {
	result := program.No
	for _, entry := range entries {
		if result = max(result, match(entry)); result == program.Yes {
			break
		}
	}
	return result
}
