// Package money counts what models cost, in US dollars and with exact decimal arithmetic. It does no I/O.
package money

import (
	"errors"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

var (
	// amountPattern matches a price or a limit, as a user writes it. The CRDs and the chart have the same pattern.
	amountPattern = regexp.MustCompile(`^[0-9]{1,9}([.][0-9]{1,12})?$`)
	// costPattern matches a cost that a program wrote. The short exponent and maxCostLength keep arithmetic cheap.
	costPattern = regexp.MustCompile(`^[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,2})?$`)

	// maxCost is more than any real cost, and keeps a total within the length of its status field.
	maxCost = decimal.New(1, 12)
)

const (
	maxCostLength = 64
	// amountPlaces are the decimal places of a price or a limit. A price is for a million tokens, so a cost has six more.
	amountPlaces = 12
	costPlaces   = amountPlaces + 6
)

// ErrAmount says how to write an amount.
var ErrAmount = errors.New(`must be US dollars as a plain decimal number, such as "2.50": no sign, symbol, comma or exponent, and at most 9 digits before the point and 12 after`)

// Parse reads a price or a limit.
func Parse(amount string) (decimal.Decimal, error) {
	if !amountPattern.MatchString(amount) {
		return decimal.Zero, ErrAmount
	}
	return decimal.NewFromString(amount)
}

// ParseLimit reads a cost limit, which must be above zero.
func ParseLimit(amount string) (decimal.Decimal, error) {
	limit, err := Parse(amount)
	if err == nil && limit.IsZero() {
		err = errors.New("must be above 0; raise it, or remove it for no limit")
	}
	return limit, err
}

// Limit returns the value of a limit that is set. An invalid limit counts as zero, and so allows nothing.
func Limit(amount string) decimal.Decimal {
	limit, _ := Parse(amount)
	return limit
}

// parseCost reads a cost that a provider, a journal or a status gives.
func parseCost(cost string) (value decimal.Decimal, ok bool) {
	if len(cost) > maxCostLength || !costPattern.MatchString(cost) {
		return decimal.Zero, false
	}
	value, err := decimal.NewFromString(cost)
	if err != nil || value.GreaterThan(maxCost) {
		return decimal.Zero, false
	}
	return value.Round(costPlaces), true
}

// Format shows an amount exactly, and with at least its cents: $2.50, $0.0312.
func Format(amount decimal.Decimal) string {
	whole, fraction, _ := strings.Cut(amount.String(), ".")
	return "$" + whole + "." + fraction + strings.Repeat("0", max(2-len(fraction), 0))
}
