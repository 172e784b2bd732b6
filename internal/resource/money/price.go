package money

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// Prices are an installation's, by the model's name.
type Prices map[string]v1alpha1.Price

// Apply returns a model with the installation's price, unless it has its own.
func (p Prices) Apply(m v1alpha1.Model) v1alpha1.Model {
	if price, listed := p[m.Name]; listed && m.Price == nil {
		m.Price = &price
	}
	return m
}

// Rate is one of the amounts in a price.
type Rate struct {
	// Key is the name of its field.
	Key string
	// Amount is empty if the price has none.
	Amount   string
	Required bool
}

// Rates lists the amounts of a price, with defaults filled in.
func Rates(price v1alpha1.Price) []Rate {
	return []Rate{
		{"input", price.Input, true},
		{"cachedInput", cmp.Or(price.CachedInput, price.Input), false},
		{"cacheWrite", cmp.Or(price.CacheWrite, usualCacheWrite(price.Input)), false},
		{"output", price.Output, true},
	}
}

// usualCacheWrite is what Anthropic and OpenAI charge for a write to the caches that Gatehouse uses: a
// quarter more than for other input.
func usualCacheWrite(input string) string {
	amount, err := Parse(input)
	if err != nil {
		return ""
	}
	return amount.Mul(decimal.New(125, -2)).RoundCeil(writtenPlaces).String()
}

// CheckPrice returns the first fault of a price, which starts with the name of its field.
func CheckPrice(price v1alpha1.Price) error {
	for _, rate := range Rates(price) {
		if rate.Amount == "" && rate.Required {
			return fmt.Errorf(`%s is missing; give the US dollars for a million tokens, such as "0.75"`, rate.Key)
		}
		if _, err := Parse(rate.Amount); rate.Amount != "" && err != nil {
			return fmt.Errorf("%s %w", rate.Key, err)
		}
	}
	return nil
}

// ErrNoPrice is why the cost of a model cannot be counted.
var ErrNoPrice = errors.New("has no price, and its provider reports no cost")

// Countable returns nil unless it is plain beforehand that a model's turns will have no known cost.
func Countable(m v1alpha1.Model) error {
	if m.Price == nil && !IsReported(m) {
		return ErrNoPrice
	}
	return nil
}

// IsReported says whether the model's server gives the cost with each reply. If a gateway drops it, a
// run with a limit fails after its first turn.
func IsReported(m v1alpha1.Model) bool {
	p, _, _ := provider.Parse(m.Name) // admission refuses a provider that is not known
	return p.ReportsCost
}

// Tokens are those of one turn. Input includes Cached and CacheWrite, and Output includes reasoning.
type Tokens struct{ Input, Cached, CacheWrite, Output int64 }

// CostOf returns what a turn cost: by the price if that can count it, or else as the provider reported it.
// It returns "" if neither can tell. Tokens are zero where the server reported none.
func CostOf(used Tokens, price *v1alpha1.Price, reported string) string {
	if price != nil {
		if cost, ok := used.at(*price); ok {
			return cost.String()
		}
	}
	if cost, ok := parseCost(reported); ok {
		// Providers add up in floating point, and send digits such as 0.00030000000000000003.
		return cost.Round(writtenPlaces).String()
	}
	return ""
}

func (t Tokens) at(price v1alpha1.Price) (cost decimal.Decimal, ok bool) {
	if t.Input <= 0 || t.Cached > t.Input {
		return decimal.Zero, false
	}
	counts := []int64{t.Input - t.Cached - t.CacheWrite, t.Cached, t.CacheWrite, t.Output} // in the order of Rates
	if slices.Min(counts) < 0 {
		return decimal.Zero, false
	}
	for i, rate := range Rates(price) {
		amount, err := Parse(rate.Amount)
		if counts[i] > 0 && err != nil {
			return decimal.Zero, false
		}
		cost = cost.Add(amount.Mul(decimal.New(counts[i], -6)))
	}
	return cost, cost.LessThanOrEqual(most)
}
