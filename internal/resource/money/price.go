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

// Prices are the prices that an installation configures, by model name.
type Prices map[string]v1alpha1.Price

// Apply returns the model with the installation's price, unless the model has a price of its own.
func (p Prices) Apply(m v1alpha1.Model) v1alpha1.Model {
	if price, listed := p[m.Name]; listed && m.Price == nil {
		m.Price = &price
	}
	return m
}

// Rate is one of the amounts in a price.
type Rate struct {
	// Key is the name of the field in v1alpha1.Price.
	Key string
	// Amount is empty if the price does not set the field.
	Amount   string
	Required bool
}

// Rates lists the amounts of a price, with defaults filled in.
func Rates(price v1alpha1.Price) []Rate {
	return []Rate{
		{"input", price.Input, true},
		{"cachedInput", cmp.Or(price.CachedInput, price.Input), false},
		{"cacheWrite", cmp.Or(price.CacheWrite, defaultCacheWritePrice(price.Input)), false},
		{"output", price.Output, true},
	}
}

// defaultCacheWritePrice is what Anthropic and OpenAI charge for a write to the caches that Gatehouse uses: a
// quarter more than for other input.
func defaultCacheWritePrice(input string) string {
	amount, err := Parse(input)
	if err != nil {
		return ""
	}
	return amount.Mul(decimal.New(125, -2)).RoundCeil(amountPlaces).String()
}

// CheckPrice returns the first error in a price. The message starts with the name of the field.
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

// ErrNoPrice means that the cost of a model cannot be counted. The message follows the model's name.
var ErrNoPrice = errors.New("has no price, and its provider reports no cost")

// Countable returns ErrNoPrice if a model has no price and its provider does not report costs.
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

// Tokens counts the tokens of one turn. Input includes Cached and CacheWrite, and Output includes reasoning.
type Tokens struct{ Input, Cached, CacheWrite, Output int64 }

// CostOf returns what a turn cost. It computes the cost from the price and the tokens if it can, and otherwise takes the
// cost that the provider reported. It returns "" if the cost is unknown.
func CostOf(used Tokens, price *v1alpha1.Price, reported string) string {
	if price != nil {
		if cost, ok := used.costAt(*price); ok {
			return cost.String()
		}
	}
	if cost, ok := parseCost(reported); ok {
		// Providers add up in floating point, and send digits such as 0.00030000000000000003.
		return cost.Round(amountPlaces).String()
	}
	return ""
}

func (t Tokens) costAt(price v1alpha1.Price) (cost decimal.Decimal, ok bool) {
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
	return cost, cost.LessThanOrEqual(maxCost)
}
