package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
)

const (
	// etcdLimit is the default of etcd's --max-request-bytes.
	etcdLimit = 3 << 19
	// statusRoom is enough for a run's status without its result, and for a batch's without its list of runs.
	statusRoom = 64 << 10
	// listedRunRoom is enough for one entry of that list.
	listedRunRoom = 256
)

// sizeFields holds the fields that bear on the stored size of a run, a batch or a schedule.
type sizeFields struct {
	Metadata struct {
		ManagedFields json.RawMessage `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Parallelism int    `json:"parallelism"`
		MaxWaiting  *int32 `json:"maxWaiting"`
		Template    struct {
			Spec struct {
				Persistence *struct{} `json:"persistence"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// maxWaiting returns how many runs a batch may list beyond its parallelism.
func (f *sizeFields) maxWaiting() int {
	spec := v1alpha1.AgentBatchSpec{MaxWaiting: f.Spec.MaxWaiting}
	if f.Spec.Template.Spec.Persistence != nil {
		spec.Template.Spec.Persistence = &v1alpha1.Persistence{}
	}
	all, _ := spec.WaitingLimits()
	return all
}

// checkSize refuses an object that etcd would store, but without room for a status. Such an object could never show why it
// makes no progress. Of updates, it checks only those that make a schedule larger, as only a schedule's task can change.
func checkSize(_ context.Context, req admission.Request) (findings, error) {
	if req.Operation == admissionv1.Update && (req.Kind.Kind != v1alpha1.AgentScheduleKind || len(req.Object.Raw) <= len(req.OldObject.Raw)) {
		return findings{}, nil
	}
	var object sizeFields
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil {
		return findings{}, fmt.Errorf("decoding the object: %w", err)
	}
	// The API server drops managedFields from an object that is too large with them.
	size := len(req.Object.Raw) - len(object.Metadata.ManagedFields)
	limit := etcdLimit - statusRoom - listedRunRoom*cmp.Or(object.Spec.Parallelism, v1alpha1.DefaultParallelism)
	if req.Kind.Kind == v1alpha1.AgentBatchKind {
		limit -= listedRunRoom * object.maxWaiting()
	}
	if size <= limit {
		return findings{}, nil
	}
	// A batch fails an item, instead of waiting, only for an error of this type.
	tooLong := field.TooLong(field.NewPath("spec"), nil, limit)
	tooLong.Detail = fmt.Sprintf("the object has %d bytes, and only %d leave room for its status in etcd; %s", size, limit, objectsize.Advice)
	return findings{errs: field.ErrorList{tooLong}}, nil
}
