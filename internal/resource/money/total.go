package money

import (
	"cmp"

	"github.com/shopspring/decimal"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Total is a sum of costs, some of which may be unknown. Its zero value is that of no turns.
type Total struct {
	// Known is the part that is known.
	Known decimal.Decimal
	// Unpriced counts the turns whose cost is unknown.
	Unpriced int64

	// counted tells a cost of 0 from none, and partial says that Known may not be all.
	counted, partial bool
}

// OfTurn returns the total of one turn, given its cost as the journal has it.
func OfTurn(cost string) Total {
	if known, ok := parseCost(cost); ok {
		return Total{Known: known, counted: true}
	}
	return Total{Unpriced: 1, partial: true}
}

// Of reads a total from a status or a report.
func Of(s v1alpha1.Spending) Total {
	t := Total{Unpriced: max(s.UnpricedTurns, 0)}
	amount := cmp.Or(s.PartialCost, s.Cost)
	t.Known, t.counted = parseCost(amount)
	t.partial = t.Unpriced > 0 || s.PartialCost != "" || amount != "" && !t.counted
	return t
}

// OfRun returns a run's total. Turns of which its status gives no account are unpriced.
func OfRun(used v1alpha1.Usage) Total {
	if used.Spending == (v1alpha1.Spending{}) {
		used.UnpricedTurns = int64(used.Turns)
	}
	return Of(used.Spending)
}

// OfBatch returns a batch's total. Tokens of which its status gives no account took at least one unpriced turn.
func OfBatch(used v1alpha1.BatchUsage) Total {
	if used.Spending == (v1alpha1.Spending{}) && used.InputTokens+used.OutputTokens > 0 {
		used.UnpricedTurns = 1
	}
	return Of(used.Spending)
}

// Spending returns the total as a status has it.
func (t Total) Spending() v1alpha1.Spending {
	s := v1alpha1.Spending{UnpricedTurns: t.Unpriced}
	switch amount := decimal.Min(t.Known, most).String(); {
	case t.counted && t.partial:
		s.PartialCost = amount
	case t.counted:
		s.Cost = amount
	}
	return s
}

// Add returns the sum of two totals.
func (t Total) Add(other Total) Total {
	return Total{t.Known.Add(other.Known), t.Unpriced + other.Unpriced, t.counted || other.counted, t.partial || other.partial}
}

// Since returns what a total has gained since another view of it. An older view has gained nothing.
func (t Total) Since(other Total) Total {
	t.Known, t.Unpriced = decimal.Max(t.Known.Sub(other.Known), decimal.Zero), max(t.Unpriced-other.Unpriced, 0)
	return t
}

// Raise returns the total brought up to another view of it. It takes nothing back.
func (t Total) Raise(other Total) Total { return t.Add(other.Since(t)) }

// AtLeast returns the total of a run that may have taken more turns than it reported.
func (t Total) AtLeast() Total {
	t.counted, t.partial = t.counted || t.Unpriced == 0, true
	return t
}

// Exact returns the total as a decimal number, or nil if a part of it is unknown.
func (t Total) Exact() *string {
	if t.partial {
		return nil
	}
	return new(t.Known.String())
}

// String shows the total to a person.
func (t Total) String() string {
	switch {
	case !t.partial:
		return Format(t.Known)
	case t.Known.IsPositive():
		return "at least " + Format(t.Known)
	}
	return "unknown"
}
