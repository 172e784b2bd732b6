package manager

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/defaultstore"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
)

// defaultArchiveBudget leaves most of etcd's default 2 GiB to the cluster, and has room for 100 active runs.
const defaultArchiveBudget = 768 << 20

func budgetInto(bytes *int64) func(string) error {
	return func(value string) error {
		budget, err := resource.ParseQuantity(value)
		if err != nil {
			return errors.New("archives.budget is no amount: write one such as 768Mi, or 0 for no limit")
		}
		if *bytes = budget.Value(); *bytes != 0 && *bytes < gatewayrpc.MaxArchive {
			return fmt.Errorf("archives.budget would let no run start: give at least %dM, or 0 for no limit", gatewayrpc.MaxArchive/1_000_000)
		}
		return nil
	}
}

// storeKeysDir is where the chart mounts the default store's Secret.
const storeKeysDir = "/etc/gatehouse/archives"

func (o *Options) setDefaultStore(value string) error {
	o.DefaultStore = &defaultstore.Store{KeysDir: storeKeysDir}
	if err := yaml.UnmarshalStrict([]byte(value), &o.DefaultStore.Spec); err != nil {
		return err
	}
	return s3spec.Check(o.DefaultStore.Spec, field.NewPath("archives", "s3")).ToAggregate()
}
