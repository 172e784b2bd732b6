package command

import (
	"slices"

	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// subject is one request of a simple command while rules are matched against it. It caches what the command does and
// where its program is.
type subject struct {
	*shell.Command
	use       program.Use
	described bool
	// request is the goal or the subcommand that is being judged.
	request program.Request
	// loosely makes matching accept the spellings that are enough to block a command, but not to allow it.
	loosely bool
	at      *shell.Location
	// computed is set for an interpreter's file or module whose name is computed.
	computed bool
}

// subjectsOf returns a subject for each request of a command. `make a b` has two requests.
func subjectsOf(c *shell.Command) []*subject {
	requests := program.Requests(c.Name, c.Args)
	subjects := make([]*subject, len(requests))
	for i, request := range requests {
		subjects[i] = &subject{Command: c, request: request}
	}
	return subjects
}

func (s *subject) location() *shell.Location {
	if s.at == nil {
		at := s.Location()
		s.at = &at
	}
	return s.at
}

// withoutDoubt returns a copy of the subject that is taken to be the program which its base name suggests.
func (s *subject) withoutDoubt() *subject {
	c := *s.Command
	c.Doubt = ""
	return &subject{Command: &c, request: s.request, loosely: s.loosely}
}

func (s *subject) cachedUse() program.Use {
	if !s.described {
		s.use, s.described = s.Use(), true
	}
	return s.use
}

// as returns the subject under the program name in entry, and whether that is another name of the same program.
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

func (s *subject) hasEffect(effects program.Effects) program.Match {
	switch use := s.cachedUse(); {
	case use.Certain&effects != 0:
		return program.Yes
	case use.Possible&effects != 0:
		return program.Maybe
	}
	return program.No
}

func (s *subject) onlyReads() program.Match {
	if s.cachedUse().ReadOnly {
		return program.Yes
	}
	if s.Doubt == "" && !slices.ContainsFunc(s.Args, isComputed) {
		return program.No
	}
	// The command may be read-only, provided that it is the program that it names and its computed words are
	// harmless.
	use := program.Describe(s.Name, s.Args)
	if use.ReadOnly || use.Certain == 0 && use.Possible != 0 ||
		program.Describe(s.Name, without(s.Args, isComputed)).ReadOnly {
		return program.Maybe
	}
	return program.No
}

func isComputed(arg program.Arg) bool { return arg.Computed }

func without(args []program.Arg, drop func(program.Arg) bool) []program.Arg {
	return slices.DeleteFunc(slices.Clone(args), drop)
}
