package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/pflag"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// minVolume is the API's minimum for spec.persistence.size.
const minVolume = "16Mi"

// lifetimeFlags set a run's persistence and its TTL.
type lifetimeFlags struct {
	size, class    string
	parkAfter, ttl time.Duration
}

func (f *lifetimeFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.size, "persistence", "", "keep the run on a volume of this `SIZE`, such as 1Gi, so that it outlives its pod")
	flags.StringVar(&f.class, "storage-class", "", "the StorageClass of that volume (default: the cluster's)")
	flags.DurationVar(&f.parkAfter, "park-after", 0, fmt.Sprintf("how long a persistent run keeps its pod while it waits for a person (default %s)", v1alpha1.DefaultParkAfter))
	flags.DurationVar(&f.ttl, "ttl", 0, "delete the run, with all that it keeps in the cluster, this long after its end (default: never)")
}

func (f *lifetimeFlags) setTTL(given func(flag string) bool, seconds **int32) error {
	if !given("ttl") {
		return nil
	}
	if f.ttl < 0 || f.ttl%time.Second != 0 || f.ttl.Seconds() > math.MaxInt32 {
		return fmt.Errorf("--ttl is %s; give whole seconds, from 0s to 68 years, such as 24h", f.ttl)
	}
	*seconds = new(int32(f.ttl.Seconds()))
	return nil
}

func (f *lifetimeFlags) set(given func(flag string) bool, spec *v1alpha1.AgentRunSpec) (err error) {
	if err := f.setTTL(given, &spec.TTLSecondsAfterFinished); err != nil {
		return err
	}
	if given("persistence") {
		spec.Persistence, err = f.persistence(given, spec.Persistence)
	} else if given("storage-class") || given("park-after") {
		err = errors.New("--storage-class and --park-after are for a run with a volume; add --persistence SIZE")
	}
	return err
}

func (f *lifetimeFlags) persistence(given func(flag string) bool, base *v1alpha1.Persistence) (*v1alpha1.Persistence, error) {
	size, err := apiresource.ParseQuantity(f.size)
	if err != nil || size.Cmp(apiresource.MustParse(minVolume)) < 0 {
		return nil, fmt.Errorf("--persistence is %q; give a size of at least %s, such as 1Gi", f.size, minVolume)
	}
	p := cmp.Or(base, &v1alpha1.Persistence{})
	p.Size = &size
	if given("storage-class") {
		if len(validation.IsDNS1123Subdomain(f.class)) > 0 {
			return nil, fmt.Errorf("--storage-class is %q; give the name of a StorageClass", f.class)
		}
		p.StorageClassName = &f.class
	}
	if given("park-after") {
		if f.parkAfter < 0 || f.parkAfter%time.Millisecond != 0 {
			return nil, fmt.Errorf("--park-after is %s; give 0s or more in whole milliseconds, such as 30s", f.parkAfter)
		}
		p.ParkAfter = &metav1.Duration{Duration: f.parkAfter}
	}
	return p, nil
}
