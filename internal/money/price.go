package money

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/provider"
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
		{"cacheWrite", price.CacheWrite, false},
		{"output", price.Output, true},
	}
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

// Why the cost of a model cannot be counted.
var (
	ErrNoPrice           = errors.New("has no price, and its provider reports no cost")
	ErrNoCacheWritePrice = errors.New("is charged for writing to its cache, and its price has no cacheWrite")
)

// Countable returns nil unless it is plain beforehand that a model's turns will have no known cost.
func Countable(m v1alpha1.Model) error {
	// Admission refuses a provider or an API that is not known.
	p, name, _ := provider.Parse(m.Name)
	p, _ = p.For(name, provider.API(m.API), m.BaseURL)
	switch {
	case p.ReportsCost:
		return nil
	case m.Price == nil:
		return ErrNoPrice
	case m.Price.CacheWrite == "" && p.API == provider.Messages && p.Server == "":
		// Each request over this API asks for a cache write, which only a server of one's own does not charge for.
		return ErrNoCacheWritePrice
	}
	return nil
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
