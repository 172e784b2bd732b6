package runcmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// costFlags hold the unparsed values of --max-cost and --price.
type costFlags struct{ limit, price string }

func (f *costFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.limit, "max-cost", "", "the most US `DOLLARS` for the models' replies, such as 2.50 (default: no limit)")
	flags.StringVar(&f.price, "price", "",
		"what --model charges for a million tokens, as `input=DOLLARS,output=DOLLARS`, also with cachedInput and cacheWrite (default: the installation's)")
}

func (f *costFlags) set(given func(flag string) bool, spec *v1alpha1.AgentRunSpec) (err error) {
	if given("max-cost") {
		if _, err := money.ParseLimit(f.limit); err != nil {
			return fmt.Errorf("--max-cost %w", err)
		}
		spec.Limits.Cost = f.limit
	}
	if given("price") {
		spec.Model.Price, err = parsePrice(f.price)
	}
	return err
}

func parsePrice(typed string) (*v1alpha1.Price, error) {
	price := &v1alpha1.Price{}
	amounts := map[string]*string{"input": &price.Input, "cachedInput": &price.CachedInput, "cacheWrite": &price.CacheWrite, "output": &price.Output}
	for part := range strings.SplitSeq(typed, ",") {
		key, amount, _ := strings.Cut(part, "=")
		into := amounts[key]
		if into == nil || *into != "" || amount == "" {
			return nil, errors.New("--price takes each amount once; write it like input=3,cachedInput=0.30,cacheWrite=3.75,output=15")
		}
		*into = amount
	}
	if err := money.CheckPrice(*price); err != nil {
		return nil, fmt.Errorf("--price: %w", err)
	}
	return price, nil
}
