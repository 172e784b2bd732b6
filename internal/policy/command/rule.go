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

// namesProgram reports whether the rule lists the program by a name or a glob. A bare * does not count.
func (r *rule) namesProgram(name string) bool {
	return slices.ContainsFunc(r.names, func(p pattern) bool { return !p.isPath && p.matches(name) && p != anyName })
}

func (r *rule) takesAnyName() bool { return len(r.names) == 0 || slices.Contains(r.names, anyName) }

func (r *rule) matchesAll() bool {
	return r.takesAnyName() && len(r.subcommands)+len(r.flags) == 0 && r.effects == 0 && !r.readOnly
}

// mayNameProgram reports whether the rule may refer to this program in particular, by a name, an alias or a path.
func (r *rule) mayNameProgram(s *subject) bool {
	return r.namesProgram(s.Name) || r.mayNameTarget(s) || r.matchPath(s) != program.No || r.namesAlias(s)
}

// namesAlias reports whether the rule lists another name of the program, such as pip3 for pip.
func (r *rule) namesAlias(s *subject) bool {
	return program.HasOtherNames(s.Name) && slices.ContainsFunc(r.names, func(p pattern) bool {
		_, same := s.as(p)
		return same != program.No
	})
}

// mayNameTarget reports whether the rule may refer to what an interpreter runs: a module by one of its aliases, or a
// computed name.
func (r *rule) mayNameTarget(s *subject) bool {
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

// matchName matches the rule's `commands` list, and returns the subject that the other conditions are to be matched
// with.
func (r *rule) matchName(s *subject) (program.Match, *subject) {
	byPath, anyProgram := r.matchPath(s), r.takesAnyName()
	switch {
	case byPath == program.Yes:
		return program.Yes, s.withoutDoubt()
	case anyProgram && len(r.subcommands)+len(r.flags) == 0:
		return program.Yes, s
	case anyProgram || r.namesProgram(s.Name):
		if s.Doubt != "" {
			return program.Maybe, s
		}
		return program.Yes, s
	case r.mayNameTarget(s):
		return program.Maybe, s
	}
	return byPath, s
}

// match matches all conditions of the rule.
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
	return bestMatch(r.subcommands, s.hasSubcommand)
}

func (r *rule) matchFlags(s *subject) program.Match {
	if len(r.flags) == 0 {
		return program.Yes
	}
	return bestMatch(r.flags, s.hasFlag)
}

// matchUse matches the conditions other than `commands`.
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

func bestMatch[T any](entries []T, match func(T) program.Match) program.Match {
	result := program.No
	for _, entry := range entries {
		result = max(result, match(entry))
		if result == program.Yes {
			break
		}
	}
	return result
}
