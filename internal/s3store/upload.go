package s3store

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	// PartSize is how much of an object is held in memory. Some servers want all parts to be of one size.
	PartSize = 16 << 20
	maxParts = 10_000

	partTimeout = 5 * time.Minute
	// abortTimeout is short, because a terminating pod has other things to save.
	abortTimeout = 3 * time.Second
)

// putOptions turns off the chunked signing that some servers lack. Each request carries its body's checksum instead.
var putOptions = minio.PutObjectOptions{ContentType: "application/gzip", DisableContentSha256: true}

// Upload stores all that write writes, or nothing. It removes the parts of a failed upload at once. If the server is
// unreachable, the next Upload removes them.
func (o *Object) Upload(ctx context.Context, write func(io.Writer) error) (*v1alpha1.StoredOutputs, error) {
	s, err := o.connect()
	if err != nil {
		return nil, err
	}
	if err := s.learnAddressing(ctx); err != nil {
		return nil, err
	}
	u, digest := &upload{session: s, ctx: ctx}, sha256.New()
	err = write(io.MultiWriter(u, digest))
	if err == nil {
		err = u.complete()
	}
	if err != nil && u.id != "" {
		o.unfinished = append(o.unfinished, u.id)
	}
	o.abortUnfinished(ctx, s)
	if err != nil {
		return nil, err
	}
	return &v1alpha1.StoredOutputs{S3: &s.S3Object, Bytes: u.size, Digest: fmt.Sprintf("sha256:%x", digest.Sum(nil))}, nil
}

func (o *Object) abortUnfinished(ctx context.Context, s *session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	o.unfinished = slices.DeleteFunc(o.unfinished, func(id string) bool {
		err := s.client.AbortMultipartUpload(ctx, s.Bucket, s.Key, id)
		return err == nil || minio.ToErrorResponse(err).Code == minio.NoSuchUpload
	})
}

// upload sends an object part by part. It replaces minio's multipart upload, which aborts with an already cancelled context,
// forgets an upload that it could not abort, and allocates a whole part even for a small object.
type upload struct {
	*session
	ctx     context.Context
	id      string
	parts   []minio.CompletePart
	pending []byte
	size    int64
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(u.pending) == PartSize {
			if err := u.sendPart(); err != nil {
				return len(p) - len(rest), err
			}
		}
		n := min(len(rest), PartSize-len(u.pending))
		u.pending, rest = append(u.pending, rest[:n]...), rest[n:]
		u.size += int64(n)
	}
	return len(p), nil
}

func (u *upload) sendPart() (err error) {
	if len(u.parts) == maxParts {
		return fmt.Errorf("the archive exceeds %d GiB", maxParts*PartSize>>30)
	}
	ctx, cancel := context.WithTimeout(u.ctx, partTimeout)
	defer cancel()
	if u.id == "" {
		if u.id, err = u.beginParts(ctx, u.Key); err != nil {
			return u.describeError(err)
		}
	}
	part, err := u.putPart(ctx, u.Key, u.id, len(u.parts)+1, u.pending)
	if err != nil {
		return u.describeError(err)
	}
	u.parts, u.pending = append(u.parts, part), u.pending[:0]
	return nil
}

func (u *upload) complete() (err error) {
	if u.id != "" {
		if err := u.sendPart(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(u.ctx, partTimeout)
	defer cancel()
	if u.id != "" {
		_, err = u.client.CompleteMultipartUpload(ctx, u.Bucket, u.Key, u.id, u.parts, minio.PutObjectOptions{})
	} else {
		md5Sum, sha := checksums(u.pending)
		err = u.send(func() error {
			_, err := u.client.PutObject(ctx, u.Bucket, u.Key, bytes.NewReader(u.pending), u.size, md5Sum, sha, putOptions)
			return err
		})
	}
	return u.describeError(err)
}

// beginParts begins a multipart upload, and returns its ID.
func (s *session) beginParts(ctx context.Context, key string) (id string, err error) {
	err = s.send(func() (err error) {
		id, err = s.client.NewMultipartUpload(ctx, s.Bucket, key, putOptions)
		return err
	})
	return id, err
}

func (s *session) putPart(ctx context.Context, key, id string, number int, body []byte) (minio.CompletePart, error) {
	options := minio.PutObjectPartOptions{DisableContentSha256: true}
	options.Md5Base64, options.Sha256Hex = checksums(body)
	part, err := s.client.PutObjectPart(ctx, s.Bucket, key, id, number, bytes.NewReader(body), int64(len(body)), options)
	return minio.CompletePart{PartNumber: number, ETag: part.ETag}, err
}

func checksums(body []byte) (md5Base64, sha256Hex string) {
	md5Sum, sha := md5.Sum(body), sha256.Sum256(body)
	return base64.StdEncoding.EncodeToString(md5Sum[:]), hex.EncodeToString(sha[:])
}
