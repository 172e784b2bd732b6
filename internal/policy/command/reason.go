package command

import (
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/shell/program"
)

const (
	computedWord     = "a computed word leaves open whether a rule covers it"
	unknownDirectory = "the directory that holds it is not certain"
)

// whyMaybe says why it is open whether the rule matches.
func (r *rule) whyMaybe(s *subject) string {
	s = r.asNamed(s)
	name, s := r.matchName(s)
	if name == program.Maybe {
		return r.whyNameMaybe(s)
	}
	if s.Doubt != "" {
		return s.Doubt
	}
	if slices.ContainsFunc(s.Args, isComputed) {
		if s = s.openWith(without(s.OwnArgs(), isComputed), r.matchUse); s == nil {
			return computedWord
		}
	}
	switch {
	case r.matchSubcommands(s) == program.Maybe:
		return r.whySubcommandMaybe(s)
	case r.matchFlags(s) == program.Maybe:
		return "an option may stand for " + strings.Join(r.flags, " or ") + ", as an abbreviation or in another spelling"
	}
	var effects []string
	for _, name := range program.EffectNames() {
		if effect, _ := program.EffectNamed(name); effect&r.effects&s.does().Possible != 0 {
			effects = append(effects, name)
		}
	}
	if len(effects) == 0 {
		return "it is not certain that it only reads"
	}
	return "it may have the effect " + strings.Join(effects, " or ")
}

// asNamed returns the subject under the name by which the rule knows it.
func (r *rule) asNamed(s *subject) *subject {
	if r.match(s) != program.No {
		return s
	}
	for _, name := range r.names {
		if other, same := s.as(name); same == program.Yes && r.match(other) != program.No {
			return other
		}
	}
	return s
}

// openWith gives the subject other arguments. It returns a request of it that still only may match, or nil.
func (s *subject) openWith(args []program.Arg, match func(*subject) program.Match) *subject {
	other := &subject{Command: s.As(s.Name, args)}
	for _, other.request = range program.Requests(s.Name, args) {
		if match(other) == program.Maybe {
			return other
		}
	}
	return nil
}

func isComputed(arg program.Arg) bool { return arg.Computed }

func without(args []program.Arg, drop func(program.Arg) bool) []program.Arg {
	return slices.DeleteFunc(slices.Clone(args), drop)
}

func (r *rule) whyNameMaybe(s *subject) string {
	switch {
	case s.Doubt != "" && !s.OnlyPathInDoubt():
		return s.Doubt
	case s.ByPath() && r.matchPath(s) == program.Maybe:
		return unknownDirectory
	case s.Doubt != "":
		return s.Doubt
	case r.matchPath(s) == program.Maybe:
		return "the PATH may lead to a file that a rule names"
	}
	return "it may be a program that a rule names otherwise"
}

// maxOptions bounds the search for the option that leaves a subcommand open.
const maxOptions = 8

func (r *rule) whySubcommandMaybe(s *subject) string {
	isOption := func(a program.Arg) bool { return len(a.Text) > 1 && a.Text[0] == '-' }
	for i, arg := range s.Args[:min(len(s.Args), maxOptions)] {
		// With a value attached, an option certainly leaves the next word alone.
		if isOption(arg) && s.openWith(slices.Concat(s.Args[:i], []program.Arg{{Text: "--x=y"}}, s.Args[i+1:]), r.matchSubcommands) == nil {
			return fmt.Sprintf("the option %s leaves open which subcommand runs", arg.Text)
		}
	}
	if s.openWith(without(s.Args, isOption), r.matchSubcommands) == nil {
		return "its options leave open which subcommand runs"
	}
	return "its operands may run a subcommand that a rule names, or another"
}

// missingEntry says which entry the rule lacks, if it fails to match only because it names a program
// where the command has a path, or the reverse, or another path.
func (r *rule) missingEntry(s *subject) string {
	namesFile := slices.ContainsFunc(r.names, func(p pattern) bool { return p.isPath && !p.base().glob && p.base().text == s.Name })
	if !namesFile && !r.namesProgram(s.Name) && !r.namesOtherwise(s) {
		return ""
	}
	switch at := s.location(); {
	case at.Certain && len(at.Paths) == 1 && r.matchUse(s.trusted()) == program.Yes:
		return fmt.Sprintf("%s does not name this path; the entry %q would match", r.field, entryFor(at.Paths[0]))
	case s.Doubt == "" && namesFile && r.matchUse(s) == program.Yes:
		return fmt.Sprintf("%s names a path, and the command does not; the entry %q would match", r.field, s.Name)
	}
	return ""
}
