package agent

import (
	"context"
	"errors"
	"io"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// Object is the run's object in an S3 store. s3store.Object documents the methods.
type Object interface {
	Probe(context.Context) error
	Upload(ctx context.Context, write func(io.Writer) error) (*v1alpha1.StoredOutputs, error)
}

// usesS3 reports whether the archive goes to the run's own store or to the installation's.
func (a *agent) usesS3() bool { return a.spec.S3() != nil || a.usesDefaultStore }

func isDefaultStoreUnavailable(err error) bool {
	_, is := errors.AsType[gatewayrpc.StoreError](err)
	return is
}
