package command

import (
	"cmp"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// judgement is what the rules so far say about one command.
type judgement struct {
	result Finding
	// openRule is the first allow that only may match the current request, which is that of openSubject.
	openRule    *rule
	openSubject *subject
	// allowed says that a rule allows some request, and unmatched is the request that got the default.
	allowed   bool
	unmatched program.Request
}

// judge returns the strictest finding on the requests of one command.
func (r *Rules) judge(c *shell.Command) Finding {
	var j judgement
	target := c.Target()
	for _, self := range subjectsOf(c) {
		if target == nil {
			r.judgeRequest(&j, self, nil)
			continue
		}
		for _, t := range subjectsOf(target) {
			t.computed = target.Name == ""
			r.judgeRequest(&j, self, t)
		}
	}
	if j.allowed && j.result.Action != v1alpha1.ActionAllow && j.result.Field == r.fallback.Field {
		j.result.Reason = cmp.Or(unmatchedGoal(j.unmatched), j.result.Reason)
	}
	return j.result
}

// judgeRequest tightens j to the strictest action that a request may get. The default applies neither to
// what needs no rule nor to what a runner starts.
func (r *Rules) judgeRequest(j *judgement, self, target *subject) {
	j.openRule = nil
	before := j.result.Action
	matched := r.applyRules(j, self, target)
	if !matched && !self.Exempt && !self.Indirect && j.yieldsTo(r.fallback.Action) {
		j.result = Finding{Action: r.fallback.Action, Field: r.fallback.Field, Part: self.Source}
		j.unmatched = cmp.Or(target, self).request
		if j.openRule != nil {
			j.result.Reason = j.openRule.whyMaybe(j.openSubject)
		} else if !r.namesPathOf(self) {
			j.result.Reason = self.Doubt
		}
	}
	if j.result.Action != before && j.result.Action != v1alpha1.ActionAllow {
		j.result.Reason = cmp.Or(r.whyNotAllowed(j.result.Field, target, self), j.result.Reason)
	}
}

// applyRules applies the rules in order, and reports whether one certainly matches. A rule that only may
// match counts if it asks or blocks, and so does whatever would apply if it did not match.
//
// The file or module that an interpreter runs is its target. The target gets the first rule that singles
// it out, and that rule also stands for the interpreter.
func (r *Rules) applyRules(j *judgement, self, target *subject) bool {
	var selfMatched, targetMatched bool
	for i := range r.rules {
		rule := &r.rules[i]
		if target != nil && !targetMatched && rule.singlesOut(target) {
			targetMatched = r.applyAt(j, i, target)
			if targetMatched && !selfMatched {
				r.keepBlockOnPython(j, i, self, target)
			}
		}
		if !selfMatched && !targetMatched && rule.appliesTo(self.Command) {
			selfMatched = r.applyAt(j, i, self)
		}
		if targetMatched || selfMatched && (target == nil || rule.matchesAll()) {
			break
		}
	}
	return selfMatched || targetMatched
}

// applyAt applies rule i, and reports whether it certainly matches. An allow that knows the program only
// by another name gives way to a later rule that tells the two names apart.
func (r *Rules) applyAt(j *judgement, i int, s *subject) bool {
	rule := &r.rules[i]
	matched := j.apply(rule, s)
	if !matched || !rule.allowsOnlyAsAlias(s) {
		return matched
	}
	for k := i + 1; k < len(r.rules); k++ {
		if later := &r.rules[k]; later.tellsApart(rule, s) && j.apply(later, s) {
			break
		}
	}
	return true
}

// keepBlockOnPython applies a block on python or on all scripts that stands below the module's rule i.
// Python takes a module from the current directory first, so an allow for ruff would otherwise let
// ./ruff.py past that block. A module such as pytest runs the project's code anyway.
func (r *Rules) keepBlockOnPython(j *judgement, i int, python, target *subject) {
	if !target.Module || program.RunsProjectCode(target.Name) {
		return
	}
	var own judgement
	for ; i < len(r.rules); i++ {
		rule := &r.rules[i]
		if (rule.singlesOut(python) || rule.effects&program.Script != 0) && rule.appliesTo(python.Command) && own.apply(rule, python) {
			break
		}
	}
	if own.result.Action == v1alpha1.ActionBlock {
		own.result.Reason = cmp.Or(own.result.Reason, moduleInWorkspace)
		j.result.tighten(own.result)
	}
}

// namesPathOf reports whether some rule certainly names the subject's path, which is then no cause for doubt.
func (r *Rules) namesPathOf(s *subject) bool {
	return slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.matchPath(s) == program.Yes })
}

// appliesTo reports whether the rule is tried on a command. One that needs no rule gets only those that
// name it, and one that a runner starts gets none that stands in for the default.
func (r *rule) appliesTo(c *shell.Command) bool {
	return (!c.Exempt || r.namesProgram(c.Name)) && (!c.Indirect || !r.matchesAll())
}

// yieldsTo reports whether a finding with this action would replace the result. A reason is costly, so
// it is worked out only then.
func (j *judgement) yieldsTo(action v1alpha1.Action) bool {
	return j.result.Action == "" || action.StricterThan(j.result.Action)
}

// apply tightens the result by one rule, and reports whether that certainly matches.
func (j *judgement) apply(r *rule, s *subject) bool {
	match, loose := r.matchAnySpelling(s)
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
	case !j.yieldsTo(finding.Action):
	case loose:
		finding.Reason = r.whyLoosely(s)
	default:
		finding.Reason = r.whyMaybe(s)
	}
	j.result.tighten(finding)
	return match == program.Yes
}
