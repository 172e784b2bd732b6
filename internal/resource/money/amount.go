// Package money counts what models cost, in US dollars and with exact decimal arithmetic. It does no I/O.
package money

import (
	"errors"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

var (
	// written is an amount as a person writes it. The CRDs and the chart have the same pattern.
	written = regexp.MustCompile(`^[0-9]{1,9}([.][0-9]{1,12})?$`)
	// number is an amount as a program writes it. The short exponent, and maxNumber, keep arithmetic on it cheap.
	number = regexp.MustCompile(`^[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,2})?$`)

	// most is beyond any real cost, and keeps a total within its field.
	most = decimal.New(1, 12)
)

const (
	maxNumber = 64
	// writtenPlaces are the decimal places of a price or a limit, and countedPlaces those of a price for one token.
	writtenPlaces = 12
	countedPlaces = writtenPlaces + 6
)

// ErrAmount says how to write an amount.
var ErrAmount = errors.New(`must be US dollars as a plain decimal number, such as "2.50": no sign, symbol, comma or exponent, and at most 9 digits before the point and 12 after`)

// Parse reads a price or a limit.
func Parse(amount string) (decimal.Decimal, error) {
	if !written.MatchString(amount) {
		return decimal.Zero, ErrAmount
	}
	return decimal.NewFromString(amount)
}

// ParseLimit reads a limit, which must leave something to spend.
func ParseLimit(amount string) (decimal.Decimal, error) {
	limit, err := Parse(amount)
	if err == nil && limit.IsZero() {
		err = errors.New("must be above 0; raise it, or remove it for no limit")
	}
	return limit, err
}

// Limit returns the value of a limit that is set. One that cannot be read allows nothing.
func Limit(amount string) decimal.Decimal {
	limit, _ := Parse(amount)
	return limit
}

// parseCost reads a cost that a provider, a journal or a status gives.
func parseCost(cost string) (value decimal.Decimal, ok bool) {
	if len(cost) > maxNumber || !number.MatchString(cost) {
		return decimal.Zero, false
	}
	value, err := decimal.NewFromString(cost)
	if err != nil || value.GreaterThan(most) {
		return decimal.Zero, false
	}
	return value.Round(countedPlaces), true
}

// Format shows an amount exactly, and with at least its cents: $2.50, $0.0312.
func Format(amount decimal.Decimal) string {
	whole, fraction, _ := strings.Cut(amount.String(), ".")
	return "$" + whole + "." + fraction + strings.Repeat("0", max(2-len(fraction), 0))
}
