package command

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/shell"
	"gatehouse.dev/gatehouse/internal/shell/program"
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

// pattern is the name of a program, or a glob of names.
type pattern struct {
	text string
	glob bool
}

var anyName = pattern{"*", true}

func newPattern(name string) pattern {
	// A lone [ is the test command.
	if name == "[" || !strings.ContainsAny(name, `*?[\`) {
		return pattern{text: name}
	}
	// The shell negates a class with !, and package path with ^.
	return pattern{strings.ReplaceAll(name, "[!", "[^"), true}
}

func (p pattern) matches(name string) bool {
	if !p.glob {
		return p.text == name
	}
	matched, err := path.Match(p.text, name)
	return matched && err == nil
}

// subject is a command that is being judged. What it does is worked out once, and only if a rule asks.
type subject struct {
	*shell.Command
	use       program.Use
	described bool
	// request is the goal or the subcommand that is being judged.
	request program.Request
	// loosely says that spellings count which are enough to block a command, but not to allow it.
	loosely bool
}

func (s *subject) does() program.Use {
	if !s.described {
		s.use, s.described = s.Use(), true
	}
	return s.use
}

// namesProgram reports whether the rule singles out a program, which * does not.
func (r *rule) namesProgram(name string) bool {
	return slices.ContainsFunc(r.names, func(p pattern) bool { return p.matches(name) && p != anyName })
}

func (r *rule) takesAnyName() bool { return len(r.names) == 0 || slices.Contains(r.names, anyName) }

func (r *rule) matchesAll() bool {
	return r.takesAnyName() && len(r.subcommands)+len(r.flags) == 0 && r.effects == 0 && !r.readOnly
}

// match says whether all the conditions hold.
func (r *rule) match(s *subject) program.Match {
	anyProgram := r.takesAnyName()
	if !anyProgram && !r.namesProgram(s.Name) {
		return program.No
	}
	match := program.Yes
	if s.Doubt != "" && (!anyProgram || len(r.subcommands)+len(r.flags) > 0) {
		match = program.Maybe
	}
	if len(r.subcommands) > 0 {
		match = min(match, best(r.subcommands, s.hasSubcommand))
	}
	if len(r.flags) > 0 && match != program.No {
		match = min(match, best(r.flags, s.hasFlag))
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

func (s *subject) hasEffect(effects program.Effects) program.Match {
	switch use := s.does(); {
	case use.Certain&effects != 0:
		return program.Yes
	case use.Possible&effects != 0:
		return program.Maybe
	}
	return program.No
}

func (s *subject) onlyReads() program.Match {
	if s.does().ReadOnly {
		return program.Yes
	}
	isComputed := func(arg program.Arg) bool { return arg.Computed }
	if s.Doubt == "" && !slices.ContainsFunc(s.Args, isComputed) {
		return program.No
	}
	// It may only read if it is the program that it names, and its computed words are harmless.
	use := program.Describe(s.Name, s.Args)
	if use.ReadOnly || use.Certain == 0 && use.Possible != 0 ||
		program.Describe(s.Name, slices.DeleteFunc(slices.Clone(s.Args), isComputed)).ReadOnly {
		return program.Maybe
	}
	return program.No
}
