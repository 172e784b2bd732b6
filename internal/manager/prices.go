package manager

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// priceInto reads the value of -price.
func priceInto(prices money.Prices) func(string) error {
	return func(value string) error {
		name, rest, found := strings.Cut(value, "={")
		if !found {
			return errors.New(`write it as MODEL={"input":"3","output":"15"}`)
		}
		if _, _, err := provider.Parse(name); err != nil {
			return fmt.Errorf("a key of prices: %w", err)
		}
		var price v1alpha1.Price
		at := field.NewPath("prices", name)
		if errs := strict.Decode([]byte("{"+rest), &price, at); len(errs) > 0 {
			return errs.ToAggregate()
		}
		if err := money.CheckPrice(price); err != nil {
			return fmt.Errorf("%s.%w", at, err)
		}
		prices[name] = price
		return nil
	}
}
