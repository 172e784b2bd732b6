package agent

import (
	"fmt"

	"github.com/shopspring/decimal"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

func turnEntry(number int, m v1alpha1.Model, reply model.Reply) journal.Entry {
	turn := journal.Entry{
		Type: journal.Turn, Turn: number, Model: m.Name, Text: reply.Text, Reasoning: reply.Reasoning,
		Truncated: reply.Truncated, Refused: reply.Refused, Usage: journal.Usage(reply.Usage), Cost: costOf(reply, m.Price),
	}
	for i, call := range reply.Calls {
		call.ID = fmt.Sprintf("%d.%d", number, i+1) // providers repeat or omit their own ids
		turn.Calls = append(turn.Calls, journal.Call(call))
	}
	return turn
}

// costOf returns what a reply cost, or "" if that is unknown.
func costOf(reply model.Reply, price *v1alpha1.Price) string {
	used := reply.Usage
	if used.OutputTokens == 0 && (reply.Text != "" || len(reply.Calls) > 0) {
		used = model.Usage{} // the server has counted only a part
	}
	tokens := money.Tokens{Input: used.InputTokens, Cached: used.CachedInputTokens, CacheWrite: used.CacheWriteInputTokens, Output: used.OutputTokens}
	return money.CostOf(tokens, price, reply.Cost)
}

// withinLimits returns nil if the limits leave room for a turn of the next model.
func withinLimits(used v1alpha1.Usage, limits v1alpha1.Limits, next v1alpha1.Model) error {
	if used.Turns >= limits.Turns {
		return failure(v1alpha1.ReasonTurnLimit, "The model gave no answer in %d turns; create a new run with a higher spec.limits.turns.", used.Turns)
	}
	if tokens := used.InputTokens + used.OutputTokens; tokens >= limits.Tokens {
		return failure(v1alpha1.ReasonTokenLimit, "The run used %d tokens of its %d; create a new run with a higher spec.limits.tokens.", tokens, limits.Tokens)
	}
	if limits.Cost == "" {
		return nil
	}
	return withinCost(money.OfRun(used), money.Limit(limits.Cost), next)
}

func withinCost(spent money.Total, limit decimal.Decimal, next v1alpha1.Model) error {
	if spent.Known.GreaterThanOrEqual(limit) {
		return failure(v1alpha1.ReasonCostLimit, "The run spent %s of its %s; create a new run with a higher spec.limits.cost.", spent, money.Format(limit))
	}
	if err := money.Countable(next); err != nil {
		return failure(v1alpha1.ReasonCostUnknown, "The run cannot be held to its %s: %s %v. Create a new run, with the price in it or in the chart's prices.",
			money.Format(limit), next.Name, err)
	}
	if spent.Unpriced > 0 {
		return failure(v1alpha1.ReasonCostUnknown, "The run cannot be held to its %s, as the cost of a turn is unknown. "+
			"Create a new run with a price for each model, and a server that reports its usage.", money.Format(limit))
	}
	return nil
}
