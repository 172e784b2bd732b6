package command

import (
	"cmp"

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
	var (
		result   Finding
		deciding program.Request
		allowed  bool
	)
	add := func(f Finding, request program.Request) {
		allowed = allowed || f.Action == v1alpha1.ActionAllow
		before := result.Action
		result.tighten(f)
		if result.Action != before {
			deciding = request
		}
	}
	self := &subject{Command: c}
	t := c.Target()
	for _, self.request = range program.Requests(c.Name, c.Args) {
		if t == nil {
			add(r.judgeRequest(self, nil), self.request)
			continue
		}
		target := &subject{Command: t, computed: t.Name == ""}
		for _, target.request = range program.Requests(t.Name, t.Args) {
			add(r.judgeRequest(self, target), target.request)
		}
	}
	if allowed && result.Action != v1alpha1.ActionAllow && result.Field == r.fallback.Field {
		result.Reason = cmp.Or(unmatchedGoal(deciding), result.Reason)
	}
	return result
}

// judgeRequest returns the strictest action that a request may get. A rule that only may match counts if it
// asks or blocks, and so does whatever would apply if it did not match. Neither the default nor a rule
// that stands in for it applies to what a runner starts.
//
// The file or module that an interpreter runs is its target. The target gets the first rule that singles
// it out, and that rule also stands for the interpreter.
func (r *Rules) judgeRequest(self, target *subject) Finding {
	c := self.Command
	var j judgement
	var selfMatched, targetMatched bool
	for i := range r.rules {
		rule := &r.rules[i]
		if target != nil && !targetMatched && rule.singlesOut(target) {
			targetMatched = j.apply(rule, target)
		}
		switch {
		case selfMatched, c.Exempt && !rule.namesProgram(c.Name), c.Indirect && rule.matchesAll():
		case targetMatched && (!target.Module || !rule.restrainsPython(self)):
		default:
			selfMatched = j.apply(rule, self)
			if selfMatched && (target == nil || rule.matchesAll()) {
				return r.explain(j.result, self, target)
			}
		}
	}
	if !selfMatched && !targetMatched && !c.Exempt && !c.Indirect {
		j.result.tighten(Finding{Action: r.fallback.Action, Field: r.fallback.Field, Part: c.Source, Reason: cmp.Or(j.doubt, c.Doubt)})
	}
	return r.explain(j.result, self, target)
}

// restrainsPython reports whether the rule still applies to python after an earlier one has matched its module.
func (r *rule) restrainsPython(python *subject) bool {
	return r.singlesOut(python) || r.effects&program.Script != 0
}

// judgement is what the rules so far say about a command.
type judgement struct {
	result Finding
	// doubt says why the first rule that only may match does not for certain.
	doubt string
}

// apply reports whether the rule certainly matches.
func (j *judgement) apply(r *rule, s *subject) bool {
	match, otherwise := r.matchAnySpelling(s)
	if match == program.No {
		return false
	}
	finding := Finding{Action: r.action, Field: r.field, Message: r.message, Part: s.Source}
	if match == program.Yes {
		j.result.tighten(finding)
		return true
	}
	if s.computed && r.action == v1alpha1.ActionBlock {
		// Nothing in the command points to this rule, so a person decides.
		finding.Action, finding.Message = v1alpha1.ActionApprove, ""
	}
	switch {
	case otherwise:
		finding.Reason = otherSpelling
		j.result.tighten(finding)
	case r.action != v1alpha1.ActionAllow:
		finding.Reason = r.whyMaybe(s)
		j.result.tighten(finding)
	case j.doubt == "":
		j.doubt = r.whyMaybe(s)
	}
	return false
}

// explain names the entry that an allow lacks, if that is all that keeps it from deciding in the finding's place.
func (r *Rules) explain(f Finding, self, target *subject) Finding {
	if f.Action == "" || f.Action == v1alpha1.ActionAllow {
		return f
	}
	for i := range r.rules {
		rule := &r.rules[i]
		if rule.field == f.Field {
			break
		}
		for _, s := range []*subject{target, self} {
			if s == nil || rule.action != v1alpha1.ActionAllow {
				continue
			}
			if advice := rule.missingEntry(s); advice != "" && rule.match(s) != program.Yes {
				f.Reason = advice
				return f
			}
		}
	}
	return f
}
