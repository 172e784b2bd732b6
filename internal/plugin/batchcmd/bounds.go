package batchcmd

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// These repeat the API's limits, so that the error can name the flag.
const (
	maxParallelism = 1000
	maxRetries     = 100
)

// boundFlags are the flags that bound a batch as a whole.
type boundFlags struct {
	parallelism, retries, maxFailed int32
	limits                          v1alpha1.BatchLimits
}

func (f *boundFlags) addFlags(flags *pflag.FlagSet) {
	flags.Int32Var(&f.parallelism, "parallelism", 0, fmt.Sprintf("how many runs work at a time (default %d)", v1alpha1.DefaultParallelism))
	flags.Int32Var(&f.retries, "retries", 0, "how often an item that fails is run again")
	flags.Int32Var(&f.maxFailed, "max-failed", 0, "start no further run once more items than this have failed (default: run all)")
	flags.Int64Var(&f.limits.Tokens, "max-total-tokens", 0, "the most tokens of all runs together (default: no limit)")
	flags.StringVar(&f.limits.Cost, "max-total-cost", "", "the most US `DOLLARS` for all runs together (default: no limit)")
}

func (f *boundFlags) set(given func(flag string) bool, spec *v1alpha1.AgentBatchSpec) error {
	switch {
	case given("parallelism") && (f.parallelism < 1 || f.parallelism > maxParallelism):
		return fmt.Errorf("--parallelism must be from 1 to %d", maxParallelism)
	case f.retries < 0 || f.retries > maxRetries:
		return fmt.Errorf("--retries must be from 0 to %d", maxRetries)
	case f.maxFailed < 0:
		return errors.New("--max-failed must be at least 0")
	case given("max-total-tokens") && f.limits.Tokens < 1:
		return errors.New("--max-total-tokens must be at least 1")
	case given("max-total-cost"):
		if _, err := money.ParseLimit(f.limits.Cost); err != nil {
			return fmt.Errorf("--max-total-cost %w", err)
		}
	}
	if given("retries") {
		spec.Retries = f.retries
	}
	if given("max-failed") {
		spec.MaxFailed = &f.maxFailed
	}
	spec.Parallelism = cmp.Or(f.parallelism, spec.Parallelism)
	spec.Limits.Tokens, spec.Limits.Cost = cmp.Or(f.limits.Tokens, spec.Limits.Tokens), cmp.Or(f.limits.Cost, spec.Limits.Cost)
	return nil
}
