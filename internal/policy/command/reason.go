package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

const (
	computedWord      = "a computed word leaves open whether a rule covers it"
	unknownDirectory  = "the directory that holds it is not certain"
	otherSpelling     = "it is another way to do what the rule names"
	moduleInWorkspace = "python -m takes a module from the current directory first, so it may run any code"
)

// whyMaybe explains why it is uncertain whether the rule matches.
func (r *rule) whyMaybe(s *subject) string {
	s = r.underRuleName(s)
	name, s := r.matchName(s)
	if name == program.Maybe {
		return r.whyNameMaybe(s)
	}
	if s.Doubt != "" {
		return s.Doubt
	}
	if slices.ContainsFunc(s.Args, isComputed) {
		s = s.stillMaybeWith(without(s.OwnArgs(), isComputed), r.matchUse)
		if s == nil {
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
		if effect, _ := program.EffectNamed(name); effect&r.effects&s.cachedUse().Possible != 0 {
			effects = append(effects, name)
		}
	}
	if len(effects) == 0 {
		return "it is not certain that it only reads"
	}
	return "it may have the effect " + strings.Join(effects, " or ")
}

// whyLoosely explains why a rule that asks or blocks covers a command that is spelled differently from the rule.
func (r *rule) whyLoosely(s *subject) string {
	mayMatch := func(other *subject) program.Match {
		match, _ := r.matchAnySpelling(other)
		return min(match, program.Maybe)
	}
	if slices.ContainsFunc(s.Args, isComputed) && s.stillMaybeWith(without(s.OwnArgs(), isComputed), mayMatch) == nil {
		return computedWord
	}
	return otherSpelling
}

// underRuleName returns the subject under the alias of its program that the rule uses.
func (r *rule) underRuleName(s *subject) *subject {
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

// stillMaybeWith replaces the subject's arguments, and returns a request whose match is still Maybe, or nil. Callers use
// it to find which argument causes the uncertainty.
func (s *subject) stillMaybeWith(args []program.Arg, match func(*subject) program.Match) *subject {
	for _, other := range subjectsOf(s.As(s.Name, args)) {
		if match(other) == program.Maybe {
			return other
		}
	}
	return nil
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

// maxOptions limits the search for the option that makes the subcommand uncertain.
const maxOptions = 8

func (r *rule) whySubcommandMaybe(s *subject) string {
	isOption := func(a program.Arg) bool { return len(a.Text) > 1 && a.Text[0] == '-' }
	for i, arg := range s.Args[:min(len(s.Args), maxOptions)] {
		// An option with an attached value cannot consume the next word.
		if isOption(arg) && s.stillMaybeWith(slices.Concat(s.Args[:i], []program.Arg{{Text: "--x=y"}}, s.Args[i+1:]), r.matchSubcommands) == nil {
			return fmt.Sprintf("the option %s leaves open which subcommand runs", arg.Text)
		}
	}
	if s.stillMaybeWith(without(s.Args, isOption), r.matchSubcommands) == nil {
		return "its options leave open which subcommand runs"
	}
	return "its operands may run a subcommand that a rule names, or another"
}

// unmatchedGoal explains why one goal falls to the default although a rule allows another goal of the command.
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

// whyNotAllowed explains why a subject narrowly misses an allow rule that comes before the field that decided.
func (r *Rules) whyNotAllowed(decided string, subjects ...*subject) string {
	for i := 0; i < len(r.rules) && r.rules[i].field != decided; i++ {
		rule := &r.rules[i]
		for _, s := range subjects {
			if s == nil || rule.action != v1alpha1.ActionAllow {
				continue
			}
			if reason := cmp.Or(rule.missingEntry(s), rule.whyNotReadOnly(s)); reason != "" && rule.match(s) != program.Yes {
				return reason
			}
		}
	}
	return ""
}

// whyNotReadOnly explains why a readOnly rule does not match a command that looks read-only.
func (r *rule) whyNotReadOnly(s *subject) string {
	if !r.readOnly || s.Doubt != "" || !r.takesAnyName() && !r.namesProgram(s.Name) || r.matchSubcommands(s) != program.Yes {
		return ""
	}
	if file := program.CodeBehindQuery(s.Name, s.Args); file != "" {
		return fmt.Sprintf("%s in the workspace can make even this run code, so it is not read-only", file)
	}
	if s.Module && program.Describe(s.Name, s.Args).ReadOnly {
		return moduleInWorkspace
	}
	return ""
}

// missingEntry suggests the entry that the rule lacks, if the only mismatch is how the program is named: by a name
// in the rule and a path in the command, the reverse, or two different paths.
func (r *rule) missingEntry(s *subject) string {
	namesFile := slices.ContainsFunc(r.names, func(p pattern) bool { return p.isPath && !p.base().glob && p.base().text == s.Name })
	if !namesFile && !r.namesProgram(s.Name) && !r.namesAlias(s) {
		return ""
	}
	switch at := s.location(); {
	case at.Certain && len(at.Paths) == 1 && r.matchUse(s.withoutDoubt()) == program.Yes:
		return fmt.Sprintf("%s does not name this path; the entry %q would match", r.field, entryFor(at.Paths[0]))
	case s.Doubt == "" && namesFile && r.matchUse(s) == program.Yes:
		return fmt.Sprintf("%s names a path, and the command does not; the entry %q would match", r.field, s.Name)
	}
	return ""
}
