package manager

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// defaultArchiveBudget is enough for 100 active runs, and leaves most of etcd's default 2 GiB to the cluster.
const defaultArchiveBudget = 768 << 20

const defaultAuditRetention = 30 * 24 * time.Hour

func retentionInto(retention *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *retention, err = time.ParseDuration(value); err != nil || *retention <= 0 {
			return errors.New("write a positive duration, such as 720h")
		}
		return nil
	}
}

func budgetInto(bytes *int64) func(string) error {
	return func(value string) error {
		budget, err := resource.ParseQuantity(value)
		if err != nil {
			return errors.New("archives.budget is no amount: write one such as 768Mi, or 0 for no limit")
		}
		*bytes = budget.Value()
		if *bytes != 0 && *bytes < gatewayrpc.MaxArchive {
			return fmt.Errorf("archives.budget would let no run start: give at least %dM, or 0 for no limit", gatewayrpc.MaxArchive/1_000_000)
		}
		return nil
	}
}

// storeKeysDir is where the chart mounts the default store's Secret.
const storeKeysDir = "/etc/gatehouse/archives"

func (o *Options) setDefaultStore(value string) error {
	o.DefaultStore = &archivestore.S3{KeysDir: storeKeysDir}
	if err := yaml.UnmarshalStrict([]byte(value), &o.DefaultStore.Spec); err != nil {
		return err
	}
	return s3spec.Check(o.DefaultStore.Spec, field.NewPath("archives", "s3")).ToAggregate()
}

// priceInto returns the parser of the -price flag.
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
