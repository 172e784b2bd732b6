package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/s3store"
)

// S3Access is what the user has chosen about reading from S3. As a run's author picks its endpoint,
// the user's own keys go nowhere without one of these.
type S3Access struct {
	// Endpoint replaces the run's. The user's own keys may be sent to it, if the run's Secret cannot be read.
	Endpoint string
	// OwnKeys uses the AWS_* variables in place of the run's Secret.
	OwnKeys bool
}

// Archive returns the stored outputs and journal of a run, checked against their digest. An archive in
// S3 may be of any size, so it is streamed to a temporary file, which Close removes. If a snapshot
// has just been replaced, it updates run and returns the new archive.
func (c *Client) Archive(ctx context.Context, run *v1alpha1.AgentRun) (io.ReadSeekCloser, error) {
	stored := run.Status.Outputs
	switch {
	case stored == nil && run.Status.Phase.Final():
		return nil, fmt.Errorf("the run %s ended as %s and stored nothing", run.Name, run.Status.Phase)
	case stored == nil:
		return nil, fmt.Errorf("the run %s has not ended or waited for long, so it has stored nothing yet; follow it with: kubectl gatehouse logs -f %[1]s", run.Name)
	}
	packed, err := c.open(ctx, run)
	if err != nil && stored.IsSnapshot() {
		// It may have been replaced since the run was read.
		if now, _ := c.Run(ctx, run.Name); now != nil && now.UID == run.UID && now.Status.Outputs != nil {
			*run = *now
			return c.open(ctx, run)
		}
	}
	return packed, err
}

func (c *Client) open(ctx context.Context, run *v1alpha1.AgentRun) (io.ReadSeekCloser, error) {
	if run.Status.Outputs.S3 != nil {
		return c.download(ctx, run)
	}
	return c.fromConfigMaps(ctx, run, run.Status.Outputs)
}

func (c *Client) fromConfigMaps(ctx context.Context, run *v1alpha1.AgentRun, stored *v1alpha1.StoredOutputs) (io.ReadSeekCloser, error) {
	packed, err := c.join(ctx, run.Namespace, stored.ConfigMaps)
	if err != nil {
		return nil, fmt.Errorf("reading the archive of %s: %w", run.Name, err)
	}
	if fmt.Sprintf("sha256:%x", sha256.Sum256(packed)) != stored.Digest {
		return nil, fmt.Errorf("the archive of %s does not have the digest in its status: its ConfigMaps were changed", run.Name)
	}
	return inMemory{bytes.NewReader(packed)}, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

type temporary struct{ *os.File }

func (t temporary) Close() error {
	defer func() { _ = os.Remove(t.Name()) }() // Except on Windows, it has no name by now.
	return t.File.Close()
}

func (c *Client) download(ctx context.Context, run *v1alpha1.AgentRun) (_ io.ReadSeekCloser, err error) {
	download, err := c.downloaderFor(ctx, run)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "gatehouse-*.tar.gz")
	if err != nil {
		return nil, fmt.Errorf("making room for the archive: %w; set TMPDIR", err)
	}
	_ = os.Remove(file.Name()) // Where an open file can lose its name, not even a kill leaves it behind.
	defer func() {
		if err != nil {
			_ = temporary{file}.Close()
		}
	}()
	stored, digest := run.Status.Outputs, sha256.New()
	var next v1alpha1.Checksum
	if stored.IsSnapshot() && stored.Snapshot.Next != nil {
		next = *stored.Snapshot.Next
	}
	err = download(ctx, io.MultiWriter(file, digest), max(stored.Bytes, next.Bytes)+1)
	switch found := fmt.Sprintf("sha256:%x", digest.Sum(nil)); {
	case errors.Is(err, s3store.ErrUnavailable):
		return nil, fmt.Errorf("reading the archive of %s: %w. If only pods can reach that address, "+
			"give another with --s3-endpoint; to use the keys in your AWS_* variables, add --s3-own-keys", run.Name, err)
	case err != nil:
		return nil, fmt.Errorf("reading the archive of %s: %w", run.Name, err)
	case found != stored.Digest && found != next.Digest:
		return nil, fmt.Errorf("the archive of %s does not have the digest in its status: the object %q was changed", run.Name, stored.S3.Key)
	}
	_, err = file.Seek(0, io.SeekStart)
	return temporary{file}, err
}

func (c *Client) s3Object(ctx context.Context, run *v1alpha1.AgentRun, store *v1alpha1.S3Store) (*s3store.Object, error) {
	secret, err := c.s3Secret(ctx, run.Namespace, store)
	if err != nil {
		return nil, err
	}
	return s3store.New(s3store.Config{
		Endpoint: cmp.Or(c.S3.Endpoint, store.Endpoint), ServerName: tunnelledName(c.S3.Endpoint, store.Endpoint),
		Region: store.Region, S3Object: *run.Status.Outputs.S3, Secret: secret,
	})
}

func (c *Client) s3Secret(ctx context.Context, namespace string, store *v1alpha1.S3Store) (func(key string) (string, error), error) {
	if c.S3.OwnKeys {
		return ownKey, nil
	}
	var secret corev1.Secret
	switch err := in(c.core.Get(), namespace, "secrets").Name(store.SecretRef.Name).Do(ctx).Into(&secret); {
	case err == nil:
		return func(key string) (string, error) { return strings.TrimSpace(string(secret.Data[key])), nil }, nil
	case c.S3.Endpoint != "" && os.Getenv(v1alpha1.S3AccessKeyIDKey) != "":
		return ownKey, nil
	default:
		return nil, fmt.Errorf("the archive is in S3, and the run's Secret cannot be read: %w. To use keys of your own, "+
			"set %s and %s, and add --s3-own-keys if you trust %q with them, or name a server with --s3-endpoint",
			err, v1alpha1.S3AccessKeyIDKey, v1alpha1.S3SecretAccessKeyKey, store.Endpoint)
	}
}

// ownKey reads the variables that stand for the keys of a store's Secret.
func ownKey(key string) (string, error) {
	if key != v1alpha1.AuthorityKey {
		return os.Getenv(key), nil
	}
	bundle, err := os.ReadFile(os.Getenv("AWS_CA_BUNDLE"))
	return string(bundle), err
}

// tunnelledName returns the run's host if the user's endpoint is on loopback, as a port-forward to that host is.
func tunnelledName(own, runs string) string {
	near, err := s3spec.Endpoint(own)
	if err != nil || near.Hostname() != "localhost" && !net.ParseIP(near.Hostname()).IsLoopback() {
		return ""
	}
	if far, err := s3spec.Endpoint(runs); err == nil && far.Scheme == "https" {
		return far.Hostname()
	}
	return ""
}

// WithClaimHint adds to an error where a run that did not succeed may have more than it has stored.
func WithClaimHint(run *v1alpha1.AgentRun, err error) error {
	if phase := run.Status.Phase; err == nil || run.Status.ClaimName == "" || !phase.Final() || phase == v1alpha1.RunSucceeded {
		return err
	}
	return fmt.Errorf("%w\nIts workspace and journal are on the PersistentVolumeClaim %s, until the run is deleted", err, run.Status.ClaimName)
}
