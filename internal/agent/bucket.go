package agent

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/archive"
	"gatehouse.dev/gatehouse/internal/s3store"
	"gatehouse.dev/gatehouse/internal/s3store/s3spec"
)

// uploadGrace is the share of stopGrace that an upload may take. The rest is for ConfigMaps, should it fail.
const uploadGrace = stopGrace / 2

var errUploadCutShort = errors.New("the pod was told to stop before the upload was complete")

func isUnavailable(err error) bool { return errors.Is(err, s3store.ErrUnavailable) }

func (a *agent) s3Object() (*s3store.Object, error) {
	store := a.spec.S3()
	return s3store.New(s3store.Config{
		Endpoint: store.Endpoint, Region: store.Region, S3Object: s3spec.Object(*store, a.self), Authorities: a.Authorities,
		Secret: func(key string) (string, error) { return a.Network.Secret(store.SecretRef.Key(key)) },
	})
}

// checkStore finds out, before the work is paid for, that its outputs can be stored. It waits out what can be mended.
func (a *agent) checkStore(ctx context.Context) error {
	if a.spec.S3() == nil {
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

// storeInS3 streams the archive from the toolbox to the bucket, from its start at each attempt.
func (f *finisher) storeInS3(ctx context.Context, left outputs) (stored *v1alpha1.StoredOutputs, changes *v1alpha1.Changes, err error) {
	object, err := f.s3Object()
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(f.pod, func() { time.AfterFunc(uploadGrace, func() { stop(errUploadCutShort) }) })()

	var end *ending
	addFiles := func(w *tar.Writer) error {
		kept, err := left.writeAll(ctx, w)
		if err == nil {
			end, changes = f.end.and(kept.trouble()), kept.status()
			f.recordEnd(end)
		}
		return err
	}
	err = f.keepTrying(f.patient, storeOutage, isUnavailable, func() (err error) {
		stored, err = object.Upload(ctx, func(w io.Writer) error { return archive.Write(w, addFiles, f.Journal.All) })
		return err
	})
	switch {
	case err == nil:
		f.end = end
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return stored, changes, err
}
