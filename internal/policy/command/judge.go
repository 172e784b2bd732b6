package command

import (
	"cmp"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/shell"
	"gatehouse.dev/gatehouse/internal/shell/program"
	"gatehouse.dev/gatehouse/internal/text"
)

// Finding is the verdict on a script.
type Finding struct {
	Action v1alpha1.Action
	// Field is what decided: commands.rules[2], commands.default or commands.unparseable. It is
	// commands alone if nothing in the script needed a rule.
	Field string
	// Message is the rule's own, if it has one.
	Message string
	// Part is the source text of the command that decided, cut to a bounded length.
	Part string
	// Reason, if there is one, says why Part cannot be known, or why a rule may or may not cover it.
	Reason string
}

// maxPart is about how many bytes of a command a finding repeats.
const maxPart = 300

// Judge returns the strictest finding on the parts of a script, and the first of several such.
func (r *Rules) Judge(script *shell.Script) Finding {
	var result Finding
	for i := range script.Commands {
		result.tighten(r.judge(&script.Commands[i]))
		if result.Action == v1alpha1.ActionBlock {
			break
		}
	}
	for i, part := range script.Unknowns {
		unknown := r.judgeUnknown(part)
		// Of equal findings, a rule's says the most, and the default's the least.
		if i == 0 && result.Field == r.fallback.Field && result.Action == unknown.Action {
			result = unknown
		}
		result.tighten(unknown)
	}
	if result.Action == "" {
		return Finding{Action: v1alpha1.ActionAllow, Field: "commands"}
	}
	result.Part, result.Reason = text.Cut(result.Part, maxPart), text.Cut(result.Reason, maxPart)
	return result
}

func (r *Rules) judgeUnknown(part shell.Unknown) Finding {
	f := r.unknown
	if part.Unread() {
		f = r.unread
	}
	f.Part, f.Reason = part.Source, part.Reason
	return f
}

// tighten replaces f with a stricter finding. The zero Finding is no finding.
func (f *Finding) tighten(other Finding) {
	if f.Action == "" || other.Action != "" && other.Action.StricterThan(f.Action) {
		*f = other
	}
}

// judge returns the strictest finding on what a command asks for: make runs each of its goals.
func (r *Rules) judge(c *shell.Command) Finding {
	var j judgement
	self := &subject{Command: c}
	t := c.Target()
	for _, self.request = range program.Requests(c.Name, c.Args) {
		if t == nil {
			r.judgeRequest(&j, self, nil)
			continue
		}
		target := &subject{Command: t, computed: t.Name == ""}
		for _, target.request = range program.Requests(t.Name, t.Args) {
			r.judgeRequest(&j, self, target)
		}
	}
	if j.allowed && j.result.Action != v1alpha1.ActionAllow && j.result.Field == r.fallback.Field {
		j.result.Reason = cmp.Or(unmatchedGoal(j.unmatched), j.result.Reason)
	}
	return j.result
}

// judgeRequest tightens j to the strictest action that a request may get. A rule that only may match counts
// if it asks or blocks, and so does whatever would apply if it did not match. Neither the default nor a rule
// that stands in for it applies to what a runner starts.
//
// The file or module that an interpreter runs is its target. The target gets the first rule that singles
// it out, and that rule also stands for the interpreter.
func (r *Rules) judgeRequest(j *judgement, self, target *subject) {
	j.openRule = nil
	before := j.result.Action
	var selfMatched, targetMatched bool
	for i := range r.rules {
		rule := &r.rules[i]
		if target != nil && !targetMatched && rule.singlesOut(target) {
			targetMatched = j.apply(rule, target)
		}
		// Once the module has its rule, only a rule for python itself or for all scripts can tighten that.
		stillApplies := !targetMatched || target.Module && (rule.singlesOut(self) || rule.effects&program.Script != 0)
		if !selfMatched && stillApplies && rule.appliesTo(self.Command) {
			selfMatched = j.apply(rule, self)
		}
		if selfMatched && (target == nil || rule.matchesAll()) {
			break
		}
	}
	if !selfMatched && !targetMatched && !self.Exempt && !self.Indirect && j.yieldsTo(r.fallback.Action) {
		j.result = Finding{Action: r.fallback.Action, Field: r.fallback.Field, Part: self.Source}
		j.unmatched = cmp.Or(target, self).request
		if j.openRule != nil {
			j.result.Reason = j.openRule.whyMaybe(j.openSubject)
		} else if !r.namesPathOf(self) {
			j.result.Reason = self.Doubt
		}
	}
	if j.result.Action != before && j.result.Action != v1alpha1.ActionAllow {
		j.result.Reason = cmp.Or(r.adviseEntry(j.result.Field, target, self), j.result.Reason)
	}
}

// namesPathOf reports whether some rule certainly names the subject's path, which is then no cause for doubt.
func (r *Rules) namesPathOf(s *subject) bool {
	return slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.matchPath(s) == program.Yes })
}

// appliesTo reports whether the rule is tried on a command, which may need no rule.
func (r *rule) appliesTo(c *shell.Command) bool {
	return (!c.Exempt || r.namesProgram(c.Name)) && (!c.Indirect || !r.matchesAll())
}

// judgement is what the rules so far say about a command.
type judgement struct {
	result Finding
	// openRule is the first allow that only may match the current request, which is that of openSubject.
	openRule    *rule
	openSubject *subject
	// allowed says that a rule allows some request, and unmatched is the request that got the default.
	allowed   bool
	unmatched program.Request
}

// yieldsTo reports whether a finding with this action would replace the result. A reason is costly, so
// it is worked out only then.
func (j *judgement) yieldsTo(action v1alpha1.Action) bool {
	return j.result.Action == "" || action.StricterThan(j.result.Action)
}

// apply reports whether the rule certainly matches.
func (j *judgement) apply(r *rule, s *subject) bool {
	match, otherwise := r.matchAnySpelling(s)
	if match == program.No {
		return false
	}
	finding := Finding{Action: r.action, Field: r.field, Message: r.message, Part: s.Source}
	if s.computed && match == program.Maybe && r.action == v1alpha1.ActionBlock {
		// Nothing in the command points to this rule, so a person decides.
		finding.Action, finding.Message = v1alpha1.ActionApprove, ""
	}
	switch {
	case match == program.Yes:
		j.allowed = j.allowed || r.action == v1alpha1.ActionAllow
	case r.action == v1alpha1.ActionAllow:
		if j.openRule == nil {
			j.openRule, j.openSubject = r, s
		}
		return false
	case otherwise:
		finding.Reason = otherSpelling
	case j.yieldsTo(finding.Action):
		finding.Reason = r.whyMaybe(s)
	}
	j.result.tighten(finding)
	return match == program.Yes
}

// adviseEntry names the entry that an allow lacks to match one of the subjects, ahead of the field that decided.
func (r *Rules) adviseEntry(decided string, subjects ...*subject) string {
	for i := 0; i < len(r.rules) && r.rules[i].field != decided; i++ {
		rule := &r.rules[i]
		for _, s := range subjects {
			if s == nil || rule.action != v1alpha1.ActionAllow {
				continue
			}
			if advice := rule.missingEntry(s); advice != "" && rule.match(s) != program.Yes {
				return advice
			}
		}
	}
	return ""
}
