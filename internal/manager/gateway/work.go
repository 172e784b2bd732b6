package gateway

import (
	"cmp"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// maxCount is beyond any real run, and keeps the sums of a batch and of the metrics from overflowing.
const maxCount = 1_000_000_000_000

// noteWork takes nothing back: a report may be repeated or late, and an agent that could not read the
// journal knows less than the status does.
func noteWork(status *v1alpha1.AgentRunStatus, reported v1alpha1.Usage, commit string, journalBytes int64) {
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
