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

// whyLoosely says why a block or an approve holds for a command that is not spelt as the rule is.
func (r *rule) whyLoosely(s *subject) string {
	mayMatch := func(other *subject) program.Match {
		match, _ := r.matchAnySpelling(other)
		return min(match, program.Maybe)
	}
	if slices.ContainsFunc(s.Args, isComputed) && s.openWith(without(s.OwnArgs(), isComputed), mayMatch) == nil {
		return computedWord
	}
	return otherSpelling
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

// whyNotAllowed explains an allow that one of the subjects narrowly misses, above the field that decided.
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

// whyNotReadOnly says why a readOnly rule misses a command that looks as if it only read.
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
