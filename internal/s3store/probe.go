package s3store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"
)

const probeTimeout = 30 * time.Second

var probeBody = []byte("probe")

// Probe checks that an object of any size can be written, without writing one. It makes each kind of request that Upload
// makes, so it needs the same rights.
func (o *Object) Probe(ctx context.Context) error {
	s, err := o.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := s.probePut(ctx); err != nil {
		return s.describeError(err)
	}
	err = s.describeError(s.probeParts(ctx))
	if errors.Is(err, ErrUnavailable) {
		return fmt.Errorf("%w; an archive over %d MiB needs a multipart upload, and with SSE-KMS the rights kms:GenerateDataKey and kms:Decrypt", err, PartSize>>20)
	}
	return err
}

// probeKey differs from the object's key, as the object may already hold a snapshot.
func (s *session) probeKey() string { return s.Key + ".probe" }

// probePut sends a body with a wrong checksum, which a server reports only after it has accepted the keys, their rights and
// the bucket.
func (s *session) probePut(ctx context.Context) error {
	wrongMD5, _ := checksums(nil)
	_, sha := checksums(probeBody)
	err := s.send(func() error {
		_, err := s.client.PutObject(ctx, s.Bucket, s.probeKey(), bytes.NewReader(probeBody), int64(len(probeBody)), wrongMD5, sha, putOptions)
		return err
	})
	switch code := minio.ToErrorResponse(err).Code; {
	case code == "BadDigest", code == "InvalidDigest":
		return nil
	case err == nil:
		s.removeProbe(ctx)
	}
	return err
}

// probeParts begins a multipart upload, sends a part, asks to complete the upload with a wrong ETag, and aborts it.
func (s *session) probeParts(ctx context.Context) error {
	id, err := s.beginParts(ctx, s.probeKey())
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_ = s.client.AbortMultipartUpload(ctx, s.Bucket, s.probeKey(), id) // An archive can be stored without this right.
	}()
	part, err := s.putPart(ctx, s.probeKey(), id, 1, probeBody)
	if err != nil {
		return err
	}
	part.ETag = "00000000000000000000000000000000"
	_, err = s.client.CompleteMultipartUpload(ctx, s.Bucket, s.probeKey(), id, []minio.CompletePart{part}, minio.PutObjectOptions{})
	if err == nil {
		s.removeProbe(ctx)
	}
	// Servers differ in how they refuse the ETag, so only a refusal of the request itself counts.
	refusals := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	if slices.Contains(refusals, minio.ToErrorResponse(err).StatusCode) {
		return err
	}
	return nil
}

// removeProbe cleans up after a server that verifies nothing, and so has stored the probe. The probe stays if the keys may
// not delete it.
func (s *session) removeProbe(ctx context.Context) {
	_ = s.client.RemoveObject(ctx, s.Bucket, s.probeKey(), minio.RemoveObjectOptions{})
}
