package command

import (
	"cmp"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// evaluation is the state of matching one simple command against the rules.
type evaluation struct {
	result Finding
	// maybeAllow is the first allow rule whose match with the current request is Maybe, and maybeSubject is what it
	// was matched with.
	maybeAllow   *rule
	maybeSubject *subject
	// allowed is set once a rule has allowed one of the requests. unmatched is the request that fell to the default.
	allowed   bool
	unmatched program.Request
}

// judge returns the strictest finding on the requests of one command.
func (r *Rules) judge(c *shell.Command) Finding {
	var e evaluation
	target := c.Target()
	for _, request := range program.Requests(c.Name, c.Args) {
		self := &subject{Command: c, request: request}
		if target == nil {
			r.judgeRequest(&e, self, nil)
			continue
		}
		for _, t := range subjectsOf(target) {
			t.computed = target.Name == ""
			r.judgeRequest(&e, self, t)
		}
	}
	if e.allowed && e.result.Action != v1alpha1.ActionAllow && e.result.Field == r.fallback.Field {
		e.result.Reason = cmp.Or(unmatchedGoal(e.unmatched), e.result.Reason)
	}
	return e.result
}

// judgeRequest raises j to the strictest action that a request may get. The default does not apply to an exempt
// command, nor to a command that a runner such as `uv run` starts.
func (r *Rules) judgeRequest(e *evaluation, self, target *subject) {
	e.maybeAllow = nil
	before := e.result.Action
	matched := r.applyRules(e, self, target)
	if !matched && !self.Exempt && !self.Indirect && e.wouldReplace(r.fallback.Action) {
		e.result = Finding{Action: r.fallback.Action, Field: r.fallback.Field, Part: self.Source}
		e.unmatched = cmp.Or(target, self).request
		if e.maybeAllow != nil {
			e.result.Reason = e.maybeAllow.whyMaybe(e.maybeSubject)
		} else if !r.namesPathOf(self) {
			e.result.Reason = self.Doubt
		}
	}
	if e.result.Action != before && e.result.Action != v1alpha1.ActionAllow {
		e.result.Reason = cmp.Or(r.whyNotAllowed(e.result.Field, target, self), e.result.Reason)
	}
}

// applyRules applies the rules in order, and reports whether one certainly matches. A rule that asks or blocks
// counts even if it only may match, but the search then continues with the later rules.
//
// target is the file or module that an interpreter runs, or nil. The first rule that names the target decides for
// both the target and the interpreter.
func (r *Rules) applyRules(e *evaluation, self, target *subject) bool {
	var selfMatched, targetMatched bool
	for i := range r.rules {
		rule := &r.rules[i]
		if target != nil && !targetMatched && rule.mayNameProgram(target) {
			targetMatched = r.applyAt(e, i, target)
			if targetMatched && !selfMatched {
				r.keepBlockOnPython(e, i, self, target)
			}
		}
		if !selfMatched && !targetMatched && rule.appliesTo(self.Command) {
			selfMatched = r.applyAt(e, i, self)
		}
		if targetMatched || selfMatched && (target == nil || rule.matchesAll()) {
			break
		}
	}
	return selfMatched || targetMatched
}

// applyAt applies rule i, and reports whether it certainly matches. If an allow rule matches only through an alias
// of the program, a later rule that names the program itself applies too.
func (r *Rules) applyAt(e *evaluation, i int, s *subject) bool {
	rule := &r.rules[i]
	matched := e.apply(rule, s)
	if !matched || !rule.allowsOnlyAsAlias(s) {
		return matched
	}
	for k := i + 1; k < len(r.rules); k++ {
		later := &r.rules[k]
		if !later.distinguishesAlias(rule, s) {
			continue
		}
		if e.apply(later, s) {
			break
		}
	}
	return true
}

// keepBlockOnPython applies a block on python, or on all scripts, that comes after rule i, which matched the module.
// Python looks for a module in the current directory first, so an allow for ruff would otherwise let ./ruff.py past
// that block. Modules such as pytest are excepted, because they run the project's code anyway.
func (r *Rules) keepBlockOnPython(e *evaluation, i int, python, target *subject) {
	if !target.Module || program.RunsProjectCode(target.Name) {
		return
	}
	var own evaluation
	for ; i < len(r.rules); i++ {
		rule := &r.rules[i]
		coversPython := rule.mayNameProgram(python) || rule.effects&program.Script != 0
		if !coversPython || !rule.appliesTo(python.Command) {
			continue
		}
		if own.apply(rule, python) {
			break
		}
	}
	if own.result.Action == v1alpha1.ActionBlock {
		own.result.Reason = cmp.Or(own.result.Reason, moduleInWorkspace)
		e.result.keepStricter(own.result)
	}
}

// namesPathOf reports whether some rule certainly names the subject's path. Running it by that path is then no cause
// for doubt.
func (r *Rules) namesPathOf(s *subject) bool {
	return slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.matchPath(s) == program.Yes })
}

// appliesTo reports whether the rule is tried on a command. An exempt command gets only the rules that name it. A
// command that a runner starts does not get a rule that matches everything.
func (r *rule) appliesTo(c *shell.Command) bool {
	return (!c.Exempt || r.namesProgram(c.Name)) && (!c.Indirect || !r.matchesAll())
}

// wouldReplace reports whether a finding with this action would replace the result. Callers check this before they work
// out a reason, which is expensive.
func (e *evaluation) wouldReplace(action v1alpha1.Action) bool {
	return e.result.Action == "" || action.StricterThan(e.result.Action)
}

// apply matches one rule, raises the result to the rule's action, and reports whether the match is certain.
func (e *evaluation) apply(r *rule, s *subject) bool {
	match, loose := r.matchAnySpelling(s)
	if match == program.No {
		return false
	}
	finding := Finding{Action: r.action, Field: r.field, Message: r.message, Part: s.Source}
	if s.computed && match == program.Maybe && r.action == v1alpha1.ActionBlock {
		// The name is computed, so nothing suggests that this rule is meant. A person decides.
		finding.Action, finding.Message = v1alpha1.ActionApprove, ""
	}
	switch {
	case match == program.Yes:
		e.allowed = e.allowed || r.action == v1alpha1.ActionAllow
	case r.action == v1alpha1.ActionAllow:
		if e.maybeAllow == nil {
			e.maybeAllow, e.maybeSubject = r, s
		}
		return false
	case !e.wouldReplace(finding.Action):
	case loose:
		finding.Reason = r.whyLoosely(s)
	default:
		finding.Reason = r.whyMaybe(s)
	}
	e.result.keepStricter(finding)
	return match == program.Yes
}
