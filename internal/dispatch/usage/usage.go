// Package usage counts what a run has used, and holds that to the run's limits. It counts from the journal
// alone, so the totals are the same for every driver, and carry over to a new pod.
package usage

import (
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// Meter is safe for concurrent use. Its zero value has counted nothing.
type Meter struct {
	mu     sync.Mutex
	total  v1alpha1.Usage
	byRule []v1alpha1.RuleVerdicts
	// open has the calls that have no result yet.
	open map[string]*openCall
}

type openCall struct {
	// counted is false for a verification, which is no call of the model's.
	counted    bool
	lastAction v1alpha1.Action
}

// Apply counts the journal's next entry.
func (m *Meter) Apply(e journal.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch e.Type {
	case journal.Turn:
		m.countTurn(e)
	case journal.Call:
		m.openCall(e.Call, true)
	case journal.Verify:
		m.openCall(e.Call, false)
	case journal.Verdict:
		m.countVerdict(e)
	case journal.Result:
		if call := m.open[e.Call]; call != nil && call.counted && e.Reason == journal.Unanswered {
			m.total.Unanswered++
		}
		delete(m.open, e.Call)
	}
}

// Total returns the totals so far.
func (m *Meter) Total() v1alpha1.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.total
}

// VerdictsByRule returns the verdicts so far, for the first rules to have given any.
func (m *Meter) VerdictsByRule() []v1alpha1.RuleVerdicts {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.byRule)
}

func (m *Meter) countTurn(e journal.Entry) {
	m.total.Turns++
	m.total.InputTokens += e.Usage.InputTokens
	m.total.CachedInputTokens += e.Usage.CachedInputTokens
	m.total.CacheWriteInputTokens += e.Usage.CacheWriteInputTokens
	m.total.OutputTokens += e.Usage.OutputTokens
	m.total.Spending = money.Of(m.total.Spending).Add(money.OfTurn(e.Cost)).Spending()
	for _, call := range e.Calls {
		m.openCall(call.ID, true)
	}
}

// openCall counts a call at the first entry that names it.
func (m *Meter) openCall(id string, counted bool) {
	if m.open[id] != nil {
		return
	}
	if m.open == nil {
		m.open = map[string]*openCall{}
	}
	m.open[id] = &openCall{counted: counted}
	if counted {
		m.total.ToolCalls++
	}
}

// countVerdict skips a verdict that repeats the call's last, as when a new pod judges the call again.
func (m *Meter) countVerdict(e journal.Entry) {
	call, action := m.open[e.Call], v1alpha1.Action(e.Action)
	if call == nil || !call.counted || call.lastAction == action {
		return
	}
	call.lastAction = action
	increment(&m.total.Verdicts, action)
	m.countByRule(e.Rule, action, false)
	for _, line := range e.Audit {
		would, reason := policy.SplitAudit(line)
		m.countByRule(reason, would, true)
	}
}

func (m *Meter) countByRule(reason string, action v1alpha1.Action, audit bool) {
	name, rule := policy.Cited(reason)
	i := slices.IndexFunc(m.byRule, func(r v1alpha1.RuleVerdicts) bool { return r.Policy == name && r.Rule == rule && r.Audit == audit })
	if i < 0 {
		if name == "" || len(m.byRule) >= v1alpha1.MaxRuleVerdicts {
			return
		}
		i, m.byRule = len(m.byRule), append(m.byRule, v1alpha1.RuleVerdicts{Policy: name, Rule: rule, Audit: audit})
	}
	increment(&m.byRule[i].Verdicts, action)
}

func increment(count *v1alpha1.Verdicts, action v1alpha1.Action) {
	switch action {
	case v1alpha1.ActionAllow:
		count.Allow++
	case v1alpha1.ActionApprove:
		count.Approve++
	case v1alpha1.ActionBlock:
		count.Block++
	}
}
