package agent

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/s3store"
)

func isUnavailable(err error) bool {
	return errors.Is(err, s3store.ErrUnavailable) || isDefaultStoreUnavailable(err)
}

func (a *agent) s3Object() (Object, error) {
	if a.usesDefaultStore {
		return a.DefaultStore, nil
	}
	store := a.spec.S3()
	return s3store.New(s3store.Config{
		Endpoint: store.Endpoint, Region: store.Region, S3Object: s3spec.Object(*store, a.self), Authorities: a.Authorities,
		Secret: func(key string) (string, error) { return a.Network.Secret(store.SecretRef.Key(key)) },
	})
}

// checkStore finds out, before the work is paid for, that its outputs can be stored. It waits out what can be mended.
func (a *agent) checkStore(ctx context.Context) error {
	if !a.usesS3() {
		return nil
	}
	object, err := a.s3Object()
	if err == nil {
		err = a.keepTrying(ctx, storeOutage, isUnavailable, func() error { return object.Probe(ctx) })
	}
	if err != nil {
		return failure(v1alpha1.ReasonOutputsNotStored, "The work was not begun, as its outputs could not be stored: %v.", err)
	}
	return nil
}

// upload stores an archive under the run's one key. If that may overwrite a snapshot, the status is given
// the new digest first, so that it fits the object whenever the node dies. The caller holds snapshots.mu.
func (a *agent) upload(ctx context.Context, object Object, addFiles func(*tar.Writer) error) (*v1alpha1.StoredOutputs, error) {
	return object.Upload(ctx, func(w io.Writer) error {
		if !a.snapshots.stored {
			return archive.Write(w, addFiles, a.Journal.All)
		}
		digest, size := sha256.New(), new(byteCounter)
		if err := archive.Write(io.MultiWriter(w, digest, size), addFiles, a.Journal.All); err != nil {
			return err
		}
		return a.Gateway.Replace(ctx, v1alpha1.Checksum{Bytes: int64(*size), Digest: fmt.Sprintf("sha256:%x", digest.Sum(nil))})
	})
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// storeInS3 streams the archive from the toolbox to the bucket, from its start at each attempt.
func (f *finisher) storeInS3(ctx context.Context, left outputs) (stored *v1alpha1.StoredOutputs, changes *v1alpha1.Changes, err error) {
	object, err := f.s3Object()
	if err != nil {
		return nil, nil, err
	}
	var end *ending
	addFiles := func(w *tar.Writer) error {
		kept, err := left.writeAll(ctx, w)
		if err == nil && kept.cutShort() && f.snapshotHoldsMore(kept) {
			end, err = f.end.and(kept.trouble()), errLacksFiles
		}
		if err == nil {
			end, changes = f.end.and(kept.trouble()), kept.status()
			f.recordEnd(end)
		}
		return err
	}
	err = f.keepTrying(f.patient, storeOutage, isUnavailable, func() (err error) {
		stored, err = f.upload(ctx, object, addFiles)
		return err
	})
	switch {
	case err == nil, errors.Is(err, errLacksFiles):
		f.end = end
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return stored, changes, err
}
