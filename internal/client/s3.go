package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/s3store"
)

// guardedTimeout keeps a slow server from holding a temporary file for long.
const guardedTimeout = 2 * time.Minute

// S3Access holds the user's choices about reading from S3. A run's author picks the run's endpoint, so the user's own
// keys are sent only if Endpoint or OwnKeys is set.
//
// The zero value is the console's, and guards each read: it uses no keys from the environment, reaches no loopback or
// link-local address, repeats nothing that the server says, and limits the time and the temporary files.
type S3Access struct {
	// Direct is for a command that the user runs on their own machine, and that has the flags which the errors then name.
	Direct bool
	// Endpoint replaces the run's endpoint. If the run's Secret cannot be read, the user's own keys are sent there.
	Endpoint string
	// OwnKeys uses the AWS_* variables in place of the run's Secret.
	OwnKeys bool
}

func (a S3Access) guarded() bool { return a == S3Access{} }

// downloader copies at most limit bytes of an archive in S3 to w.
type downloader func(ctx context.Context, w io.Writer, limit int64) error

// downloaderFor reads from a run's own store with keys. It reads from the installation's store with the signed URL that
// the manager keeps in a ConfigMap for the run.
func (c *Client) downloaderFor(ctx context.Context, run *v1alpha1.AgentRun) (downloader, error) {
	if store := run.Spec.S3(); store != nil {
		object, err := c.s3Object(ctx, run, store)
		return object.Download, err
	}
	var configMap corev1.ConfigMap
	if err := forResource(c.core.Get(), run.Namespace, "configmaps").Name(owned.Name(run, s3spec.LinkSuffix)).Do(ctx).Into(&configMap); err != nil {
		return nil, fmt.Errorf("the archive of %s is in the installation's S3 store, and the link to it cannot be read: %w. "+
			"If it was deleted, the manager writes it again within a day, or when it starts", run.Name, err)
	}
	link := configMap.Data
	object, err := s3store.New(s3store.Config{
		Endpoint: cmp.Or(c.S3.Endpoint, link[s3spec.LinkEndpointKey]), TunnelTo: tunnelTo(c.S3.Endpoint, link[s3spec.LinkEndpointKey]),
		Region: link[s3spec.LinkRegionKey], S3Object: *run.Status.Outputs.S3, Secret: ownKey, Authorities: link[v1alpha1.AuthorityKey],
		Guarded: c.S3.guarded(),
	})
	if c.S3.OwnKeys {
		return object.Download, err
	}
	return func(ctx context.Context, w io.Writer, limit int64) error {
		return object.DownloadLink(ctx, link[s3spec.LinkURLKey], c.S3.Endpoint != "", w, limit)
	}, err
}

func (c *Client) download(ctx context.Context, run *v1alpha1.AgentRun) (_ io.ReadSeekCloser, err error) {
	stored, digest := run.Status.Outputs, sha256.New()
	var next v1alpha1.Checksum
	if stored.IsSnapshot() && stored.Snapshot.Next != nil {
		next = *stored.Snapshot.Next
	}
	size := max(stored.Bytes, next.Bytes, 0)
	var reserve int64
	if c.S3.guarded() {
		if size > maxGuardedArchive {
			return nil, fmt.Errorf("the archive of %s is larger than the %d MiB that the console reads; get it with kubectl gatehouse cp or logs", run.Name, maxGuardedArchive>>20)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, guardedTimeout)
		defer cancel()
		reserve = size
	}
	download, err := c.downloaderFor(ctx, run)
	if err != nil {
		return nil, err
	}
	file, err := newTempFile(reserve)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	err = download(ctx, io.MultiWriter(file, digest), size+1)
	switch found := fmt.Sprintf("sha256:%x", digest.Sum(nil)); {
	case errors.Is(err, s3store.ErrUnavailable) && c.S3.Direct:
		return nil, fmt.Errorf("reading the archive of %s: %w. If only pods can reach that address, "+
			"give another with --s3-endpoint; to use the keys in your AWS_* variables, add --s3-own-keys", run.Name, err)
	case err != nil:
		return nil, fmt.Errorf("reading the archive of %s: %w", run.Name, err)
	case found != stored.Digest && found != next.Digest:
		return nil, fmt.Errorf("the archive of %s does not have the digest in its status: the object %q was changed", run.Name, stored.S3.Key)
	}
	_, err = file.Seek(0, io.SeekStart)
	return file, err
}

func (c *Client) s3Object(ctx context.Context, run *v1alpha1.AgentRun, store *v1alpha1.S3Store) (*s3store.Object, error) {
	secret, err := c.s3Secret(ctx, run.Namespace, store)
	if err != nil {
		return nil, err
	}
	return s3store.New(s3store.Config{
		Endpoint: cmp.Or(c.S3.Endpoint, store.Endpoint), TunnelTo: tunnelTo(c.S3.Endpoint, store.Endpoint),
		Region: store.Region, S3Object: *run.Status.Outputs.S3, Secret: secret, Guarded: c.S3.guarded(),
	})
}

func (c *Client) s3Secret(ctx context.Context, namespace string, store *v1alpha1.S3Store) (func(key string) (string, error), error) {
	if c.S3.OwnKeys {
		return ownKey, nil
	}
	var secret corev1.Secret
	switch err := forResource(c.core.Get(), namespace, "secrets").Name(store.SecretRef.Name).Do(ctx).Into(&secret); {
	case err == nil:
		return func(key string) (string, error) { return strings.TrimSpace(string(secret.Data[key])), nil }, nil
	case c.S3.Endpoint != "" && os.Getenv(v1alpha1.S3AccessKeyIDKey) != "":
		return ownKey, nil
	case !c.S3.Direct:
		return nil, fmt.Errorf("the archive is in the run's own S3 store, and reading it takes the right to get the run's Secret: %w", err)
	default:
		return nil, fmt.Errorf("the archive is in S3, and the run's Secret cannot be read: %w. To use keys of your own, "+
			"set %s and %s, and add --s3-own-keys if you trust %q with them, or name a server with --s3-endpoint",
			err, v1alpha1.S3AccessKeyIDKey, v1alpha1.S3SecretAccessKeyKey, store.Endpoint)
	}
}

// ownKey reads a key of a store's Secret from the user's environment instead.
func ownKey(key string) (string, error) {
	if key != v1alpha1.AuthorityKey {
		return os.Getenv(key), nil
	}
	bundle, err := os.ReadFile(os.Getenv("AWS_CA_BUNDLE"))
	return string(bundle), err
}

// tunnelTo returns the run's endpoint if the user's is on loopback, and so is taken for a port-forward. Otherwise it returns "".
func tunnelTo(userEndpoint, runEndpoint string) string {
	own, err := s3spec.Endpoint(userEndpoint)
	if err != nil || own.Hostname() != "localhost" && !net.ParseIP(own.Hostname()).IsLoopback() {
		return ""
	}
	return runEndpoint
}
