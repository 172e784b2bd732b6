package usage

import (
	"fmt"

	"github.com/shopspring/decimal"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// LimitError says that a run has reached a limit. Its fields go into the run's status.
type LimitError struct{ Reason, Message string }

func (e *LimitError) Error() string { return e.Message }

func exceeded(reason, format string, args ...any) error {
	return &LimitError{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Check returns a *LimitError unless the limits leave room for another request to a model.
func (m *Meter) Check(limits v1alpha1.Limits, next v1alpha1.Model) error {
	used := m.Total()
	if used.Turns >= limits.Turns {
		return exceeded(v1alpha1.ReasonTurnLimit, "The model gave no answer in %d turns; create a new run with a higher spec.limits.turns.", used.Turns)
	}
	if tokens := used.InputTokens + used.OutputTokens; tokens >= limits.Tokens {
		return exceeded(v1alpha1.ReasonTokenLimit, "The run used %d tokens of its %d; create a new run with a higher spec.limits.tokens.", tokens, limits.Tokens)
	}
	if limits.Cost == "" {
		return nil
	}
	return checkCost(money.OfRun(used), money.Limit(limits.Cost), next)
}

func checkCost(spent money.Total, limit decimal.Decimal, next v1alpha1.Model) error {
	if spent.Known.GreaterThanOrEqual(limit) {
		return exceeded(v1alpha1.ReasonCostLimit, "The run spent %s of its %s; create a new run with a higher spec.limits.cost.", spent, money.Format(limit))
	}
	if err := money.Countable(next); err != nil {
		return exceeded(v1alpha1.ReasonCostUnknown, "The run cannot be held to its %s: %s %v. Create a new run, with the price in it or in the chart's prices.",
			money.Format(limit), next.Name, err)
	}
	if spent.Unpriced > 0 {
		return exceeded(v1alpha1.ReasonCostUnknown, "The run cannot be held to its %s, as the cost of a turn is unknown. "+
			"Create a new run with a price for each model, and a server that reports its usage.", money.Format(limit))
	}
	return nil
}
