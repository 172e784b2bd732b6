package gateway

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// maxCount caps reported counts, so that the sums of a batch and of the metrics cannot overflow. No real run reaches
// it.
const maxCount = 1_000_000_000_000

// recordUsage never lowers a count. A report may be repeated or late, and an agent that could not read its journal
// reports too little.
func recordUsage(status *v1alpha1.AgentRunStatus, reported v1alpha1.Usage, commit string, journalBytes int64) {
	status.Commit, status.JournalBytes = cmp.Or(commit, status.Commit), max(journalBytes, status.JournalBytes)

	used := &status.Usage
	raise(&used.Turns, reported.Turns)
	raise(&used.ToolCalls, reported.ToolCalls)
	raise(&used.Unanswered, reported.Unanswered)
	raise(&used.InputTokens, reported.InputTokens)
	raise(&used.CachedInputTokens, reported.CachedInputTokens)
	raise(&used.CacheWriteInputTokens, reported.CacheWriteInputTokens)
	raise(&used.OutputTokens, reported.OutputTokens)

	reported.UnpricedTurns = min(reported.UnpricedTurns, maxCount)
	used.Spending = money.Of(used.Spending).Raise(money.Of(reported.Spending)).Spending()

	raiseVerdicts(&used.Verdicts, reported.Verdicts)

	raise(&used.ModelErrors.Unavailable, reported.ModelErrors.Unavailable)
	raise(&used.ModelErrors.KeyRefused, reported.ModelErrors.KeyRefused)
	raise(&used.ModelErrors.QuotaSpent, reported.ModelErrors.QuotaSpent)
	raise(&used.ModelErrors.ContextOverflow, reported.ModelErrors.ContextOverflow)
	raise(&used.ModelErrors.GarbledCall, reported.ModelErrors.GarbledCall)
	raise(&used.ModelErrors.BadRequest, reported.ModelErrors.BadRequest)
}

func raise[T int32 | int64](count *T, reported T) {
	*count = max(*count, T(min(int64(reported), maxCount)))
}

// recordVerdicts updates a run's counts by rule. Rule names become metric labels, so it accepts only rules that the
// run's policies have.
func (g *gateway) recordVerdicts(ctx context.Context, run *v1alpha1.AgentRun, reported []v1alpha1.RuleVerdicts) {
	gate := sync.OnceValue(func() *policy.Gate { return g.gateOf(ctx, run) })
	counts := run.Status.VerdictsByRule
	for _, r := range reported[:min(len(reported), v1alpha1.MaxRuleVerdicts)] {
		i := slices.IndexFunc(counts, func(c v1alpha1.RuleVerdicts) bool {
			return c.Policy == r.Policy && c.Rule == r.Rule && c.Audit == r.Audit
		})
		if i < 0 {
			if len(counts) >= v1alpha1.MaxRuleVerdicts || gate() == nil || !gate().Has(r.Policy, r.Rule) {
				continue
			}
			i, counts = len(counts), append(counts, v1alpha1.RuleVerdicts{Policy: r.Policy, Rule: r.Rule, Audit: r.Audit})
		}
		raiseVerdicts(&counts[i].Verdicts, r.Verdicts)
	}
	run.Status.VerdictsByRule = counts
}

// gateOf returns the gate of a run's policies, or nil if they cannot be loaded. The rest of the report is accepted
// either way.
func (g *gateway) gateOf(ctx context.Context, run *v1alpha1.AgentRun) *policy.Gate {
	policies, err := policystore.WithCandidates(ctx, g.Client, run)
	if err != nil {
		return nil
	}
	gate, _ := policies.Gate() // the run's conditions say what is invalid
	return gate
}

func raiseVerdicts(counts *v1alpha1.Verdicts, reported v1alpha1.Verdicts) {
	raise(&counts.Allow, reported.Allow)
	raise(&counts.Approve, reported.Approve)
	raise(&counts.Block, reported.Block)
}
