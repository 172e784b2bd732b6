package money

import (
	"cmp"

	"github.com/shopspring/decimal"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Total is a sum of costs, some of which may be unknown. The zero value is the total of no turns.
type Total struct {
	// Known is the part that is known.
	Known decimal.Decimal
	// Unpriced counts the turns whose cost is unknown.
	Unpriced int64

	// counted distinguishes a cost of 0 from no cost at all. partial means that the true sum may be above Known.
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

// OfRun returns a run's total. If the status records no spending, all turns count as unpriced.
func OfRun(used v1alpha1.Usage) Total {
	if used.Spending == (v1alpha1.Spending{}) {
		used.UnpricedTurns = int64(used.Turns)
	}
	return Of(used.Spending)
}

// OfBatch returns a batch's total. If the status records tokens but no spending, one turn counts as unpriced.
func OfBatch(used v1alpha1.BatchUsage) Total {
	if used.Spending == (v1alpha1.Spending{}) && used.InputTokens+used.OutputTokens > 0 {
		used.UnpricedTurns = 1
	}
	return Of(used.Spending)
}

// Spending returns the total in the form of a status field.
func (t Total) Spending() v1alpha1.Spending {
	s := v1alpha1.Spending{UnpricedTurns: t.Unpriced}
	switch amount := decimal.Min(t.Known, maxCost).String(); {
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

// Since returns how much t exceeds other, an earlier reading of the same total. The result is never negative.
func (t Total) Since(other Total) Total {
	t.Known, t.Unpriced = decimal.Max(t.Known.Sub(other.Known), decimal.Zero), max(t.Unpriced-other.Unpriced, 0)
	return t
}

// Raise returns t increased to other, another reading of the same total. It never lowers t.
func (t Total) Raise(other Total) Total { return t.Add(other.Since(t)) }

// AtLeast marks the total as a lower bound, for a run that may have taken more turns than it reported.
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

// Partial reports whether a part of the total is unknown.
func (t Total) Partial() bool { return t.partial }

// Rounded returns the total in whole cents, for display. A lower bound is rounded down. Less than a cent keeps two digits.
func (t Total) Rounded() Total {
	places := int32(2)
	if t.Known.LessThan(decimal.New(1, -2)) {
		for places < costPlaces && t.Known.LessThan(decimal.New(10, -places)) {
			places++
		}
	}
	if t.partial {
		t.Known = t.Known.Truncate(places)
	} else {
		t.Known = t.Known.Round(places)
	}
	return t
}

// String formats the total for display.
func (t Total) String() string {
	switch {
	case !t.partial:
		return Format(t.Known)
	case t.Known.IsPositive():
		return "at least " + Format(t.Known)
	}
	return "unknown"
}
