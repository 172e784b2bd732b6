package suggest

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// minFiles is how many different files people must have approved before their whole directory is proposed.
const minFiles = 3

// Options say what to propose, and in which policies to try it.
type Options struct {
	// MinApprovals is how many approved calls a rule must allow.
	MinApprovals int
	// Policy returns the valid ToolPolicy object of a Name, or nil if that is not at hand.
	Policy     func(name string) json.RawMessage
	Guardrails []*policy.Policy
}

// target is a policy that gets proposals.
type target struct {
	name      string
	isStandIn bool
	draft     draft
	gate      *policy.Gate
	// combined is the draft with all its proposals so far.
	combined draft
}

// group is a candidate, its place in a policy, and the approved calls that it is for.
type group struct {
	candidate
	target *target
	// block and key are those of Verdict.AskingRule.
	block, key string
	calls      []*approvedCall
}

type groupKey struct {
	target                      *target
	block, key, subject, whyNot string
}

// proposer holds the state of Propose.
type proposer struct {
	*Decisions
	Options
	policies map[string]draft
	targets  map[[2]string]*target
	groups   []*group
	byKey    map[groupKey]*group
}

// Propose returns the rules that would have saved questions. No two of them count the same call.
func (d *Decisions) Propose(options Options) *Report {
	p := proposer{Decisions: d, Options: options, policies: map[string]draft{}, targets: map[[2]string]*target{}, byKey: map[groupKey]*group{}}
	report := &Report{Proposals: []Proposal{}, LeftOut: []LeftOut{}, MinApprovals: options.MinApprovals}
	for _, c := range d.approved {
		report.Questions += c.questions
		p.addToGroups(c)
	}
	// A directory goes before its files, which get rules of their own only if it gets none.
	slices.SortStableFunc(p.groups, func(a, b *group) int { return a.rank() - b.rank() })
	for _, g := range p.groups {
		g.calls = slices.DeleteFunc(g.calls, func(c *approvedCall) bool { return c.taken })
		if !p.isEnough(g, g.calls) {
			continue
		}
		proposal, whyNot := p.prove(g)
		if whyNot != "" {
			report.LeftOut = append(report.LeftOut, LeftOut{Policy: g.target.name, Subject: g.subject, Approvals: timesOf(g.calls), Reason: whyNot})
			continue
		}
		report.Proposals, report.Saved = append(report.Proposals, proposal), report.Saved+proposal.Saved
	}
	slices.SortStableFunc(report.Proposals, func(a, b Proposal) int { return b.Saved - a.Saved })
	slices.SortStableFunc(report.LeftOut, func(a, b LeftOut) int { return b.Approvals - a.Approvals })
	return report
}

func (g *group) rank() int {
	if g.isDirectory {
		return 0
	}
	return 1
}

func timesOf(calls []*approvedCall) (times int) {
	for _, c := range calls {
		times += c.times
	}
	return times
}

func (p *proposer) isEnough(g *group, calls []*approvedCall) bool {
	files := map[string]bool{}
	for _, c := range calls {
		files[c.Verdict.Path] = true
	}
	return timesOf(calls) >= p.MinApprovals && (!g.isDirectory || len(files) >= minFiles)
}

// targetOf returns the policy of a call's run, or a stand-in for it.
func (p *proposer) targetOf(c *approvedCall) *target {
	name := c.Run.Policy
	if _, isKnown := p.policies[name]; !isKnown {
		p.policies[name] = draft(p.Policy(name))
	}
	t, key := &target{name: cmp.Or(name, c.Verdict.Policy()), draft: p.policies[name]}, [2]string{name}
	if t.draft == nil {
		key[1], _ = c.Verdict.AskingRule()
		t.isStandIn, t.draft = true, standIn(key[1])
	}
	if p.targets[key] == nil {
		t.gate, _ = t.draft.gate(p.Guardrails) // The draft is valid.
		t.combined, p.targets[key] = t.draft, t
	}
	return p.targets[key]
}

// addToGroups files an approved call under each rule that might allow it.
func (p *proposer) addToGroups(c *approvedCall) {
	target := p.targetOf(c)
	call, err := c.ForGate()
	verdict := target.gate.Judge(call)
	t, exists := target.gate.Tool(c.Tool)
	asks := verdict
	if target.isStandIn {
		asks = c.Verdict
	}
	block, key := asks.AskingRule()
	var candidates []candidate
	switch {
	case err != nil, exists && verdict.Action != v1alpha1.ActionApprove, !exists && !target.isStandIn:
		return // The policy has changed, and no longer asks.
	case !exists:
		candidates = []candidate{{subject: c.Tool, whyNot: "only the policy describes this tool; give the policy with -f"}}
	case block == "":
		candidates = []candidate{{subject: c.Tool + " " + c.Summary(), whyNot: whyNoRule + asks.Rule}}
	case t.Server != nil && c.Digest != "" && c.Digest != tool.Digest(call.Args):
		candidates = []candidate{{subject: c.Tool, whyNot: "only the MCP server knows the defaults of its arguments"}}
	default:
		candidates = candidatesFor(call, t, verdict, block)
	}
	for _, candidate := range candidates {
		id := groupKey{target, block, key, candidate.subject, candidate.whyNot}
		if p.byKey[id] == nil {
			p.byKey[id] = &group{candidate: candidate, target: target, block: block, key: key}
			p.groups = append(p.groups, p.byKey[id])
		}
		p.byKey[id].calls = append(p.byKey[id].calls, c)
	}
}

// prove puts a candidate in its policy, and judges the recorded calls there. It returns the proposal, or says why there is none.
func (p *proposer) prove(g *group) (proposal Proposal, whyNot string) {
	if g.whyNot != "" {
		return proposal, g.whyNot
	}
	if whyNot := p.whyRuledOut(g.candidate); whyNot != "" {
		return proposal, whyNot
	}
	t := g.target
	index := t.draft.indexOf(g.block, g.key)
	if t.isStandIn { // The key is that of a rule in the real policy.
		index = len(t.draft.rules(g.block))
	}
	if t.draft.restrictsAfter(g.block, index, g.candidate) {
		return proposal, whyShadows
	}
	rules := g.rules(func(name string) bool { return p.hasName(t.name, name) })
	changed, err := t.draft.with(g.block, index, rules, nil)
	if err != nil {
		return proposal, err.Error()
	}
	gate, _ := changed.gate(p.Guardrails) // with has validated it.
	saved := slices.DeleteFunc(slices.Clone(g.calls), func(c *approvedCall) bool { return !allows(gate, c.Call) })
	if !p.isEnough(g, saved) {
		return proposal, whyStillAsks
	}
	for _, c := range p.blocked {
		if c.Run.Policy == t.name && allows(gate, c) && !allows(t.gate, c) {
			return proposal, whyBlocked
		}
	}

	// The tests must pass whether the proposal is pasted alone or with the others.
	tests := g.tests()
	if _, err := t.draft.with(g.block, index, rules, tests); err != nil {
		return proposal, err.Error()
	}
	combined, err := t.combined.with(g.block, t.combinedIndex(g.block, index), rules, tests)
	if err != nil {
		return proposal, err.Error()
	}
	t.combined = combined

	proposal = Proposal{Policy: t.name, TriedInPolicy: !t.isStandIn, Subject: g.subject, Block: g.block, Before: g.key, Rules: rules, Tests: tests}
	for _, c := range saved {
		c.taken = true
		proposal.Saved, proposal.ApprovedBy = proposal.Saved+c.questions, union(proposal.ApprovedBy, c.approvers)
		if len(proposal.Examples) < maxExamples {
			proposal.Examples = union(proposal.Examples, []string{c.Summary()})
		}
	}
	return proposal, ""
}

// hasName reports whether a policy, or a proposal for it, has a rule of a name.
func (p *proposer) hasName(policyName, name string) bool {
	for _, t := range p.targets {
		if t.name == policyName && t.combined.hasName(name) {
			return true
		}
	}
	return false
}

// combinedIndex returns where the rule at an index of the draft is in combined.
func (t *target) combinedIndex(block string, index int) int {
	rules := t.combined.rules(block)
	for i, rule := range rules {
		if name := rule.Get("name").Str; name != "" && !t.draft.hasName(name) {
			continue
		}
		if index == 0 {
			return i
		}
		index--
	}
	return len(rules)
}

// allows reports whether a gate certainly allows a call.
func allows(gate *policy.Gate, c *recorded.Call) bool {
	call, err := c.ForGate()
	verdict, inputs := gate.JudgeWithInputs(call)
	return err == nil && verdict.Action == v1alpha1.ActionAllow && (!inputs.Deps || c.Deps != nil)
}

// tests returns a test for what the candidate allows, and one for each near miss that the policy does not allow today.
func (g *group) tests() []json.RawMessage {
	test := func(args tool.Args, expect v1alpha1.Action) json.RawMessage {
		return toJSON(v1alpha1.PolicyTest{Tool: g.tool, Args: &runtime.RawExtension{Raw: toJSON(args)}, Expect: expect})
	}
	tests := []json.RawMessage{test(g.allowed, v1alpha1.ActionAllow)}
	if g.target.isStandIn { // The real policy may give a near miss any verdict.
		return tests
	}
	alone, _ := g.target.draft.gate(nil) // A policy's tests know no guardrails.
	for _, args := range g.nearMisses {
		if action := alone.Judge(policy.Call{Tool: g.tool, Args: args}).Action; action != v1alpha1.ActionAllow {
			tests = append(tests, test(args, action))
		}
	}
	return tests
}
