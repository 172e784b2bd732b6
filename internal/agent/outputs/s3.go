package outputs

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/s3store"
)

// Object is the run's object in an S3 store. s3store.Object documents the methods.
type Object interface {
	Probe(context.Context) error
	Upload(ctx context.Context, write func(io.Writer) error) (*v1alpha1.StoredOutputs, error)
}

func isUnavailable(err error) bool {
	_, fromDefaultStore := errors.AsType[gatewayrpc.StoreError](err)
	return fromDefaultStore || errors.Is(err, s3store.ErrUnavailable)
}

func (s *Store) s3Object() (Object, error) {
	if s.DefaultStore != nil {
		return s.DefaultStore, nil
	}
	store := s.Session.Spec.S3()
	return s3store.New(s3store.Config{
		Endpoint: store.Endpoint, Region: store.Region, S3Object: s3spec.Object(*store, s.Session.Run), Authorities: s.Workdir.Authorities,
		Secret:     func(key string) (string, error) { return s.Workdir.Network.Secret(store.SecretRef.Key(key)) },
		Addressing: &s.addressing,
	})
}

// Check tests the S3 store before any turn is paid for. It waits for a store that is unavailable.
func (s *Store) Check(ctx context.Context) error {
	if !s.UsesS3() {
		return nil
	}
	object, err := s.s3Object()
	if err == nil {
		err = s.Session.Retry(ctx, storeOutage, isUnavailable, func() error { return object.Probe(ctx) })
	}
	if err != nil {
		return session.Failure(v1alpha1.ReasonOutputsNotStored, "The work was not begun, as its outputs could not be stored: %v.", err)
	}
	return nil
}

// upload stores an archive under the run's one key. Before it overwrites a snapshot, it puts the new digest in the
// status, so that the status can verify the object even if the node dies. The caller holds snapshots.mu.
func (s *Store) upload(ctx context.Context, object Object, addFiles func(*tar.Writer) error) (*v1alpha1.StoredOutputs, error) {
	return object.Upload(ctx, func(w io.Writer) error {
		if !s.snapshots.stored {
			return archive.Write(w, addFiles, s.Session.Journal.All)
		}
		digest, size := sha256.New(), new(byteCounter)
		if err := archive.Write(io.MultiWriter(w, digest, size), addFiles, s.Session.Journal.All); err != nil {
			return err
		}
		return s.Session.Gateway.Replace(ctx, v1alpha1.Checksum{Bytes: int64(*size), Digest: fmt.Sprintf("sha256:%x", digest.Sum(nil))})
	})
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// storeInS3 streams the archive from the toolbox to the bucket. Each attempt starts from the beginning.
func (f *finisher) storeInS3(ctx context.Context, listed listing) (stored *v1alpha1.StoredOutputs, changes *v1alpha1.Changes, err error) {
	object, err := f.s3Object()
	if err != nil {
		return nil, nil, err
	}
	var end *session.Ending
	addFiles := func(w *tar.Writer) error {
		kept, err := listed.writeAll(ctx, w)
		if err != nil {
			return err
		}
		end = f.end.And(kept.problem())
		if kept.cutShort() {
			f.stopEarlySnapshot()
			if f.snapshots.holdsMoreThan(kept) {
				return errLacksFiles
			}
		}
		changes = kept.status()
		f.recordEnd(end)
		return nil
	}
	err = f.Session.Retry(f.waiting, storeOutage, isUnavailable, func() (err error) {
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
