// Package s3store writes and reads one object on an S3-compatible server. It signs only with the keys that it is given,
// never with ambient credentials, and no key appears in its errors.
package s3store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/egress/host"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxAttempts is how often a request is sent. It covers a brief failure; the caller retries during an outage.
	maxAttempts = 3
	maxMessage  = 400
)

// ErrUnavailable is wrapped by errors from the server, the network or the keys. A later retry may succeed.
var ErrUnavailable = errors.New("the S3 store cannot be used")

// Config says where an object is, and how to reach it.
type Config struct {
	Endpoint, Region string
	v1alpha1.S3Object
	// Secret returns a key of an S3Store's Secret. It is called for each operation, so that keys can be rotated.
	Secret func(key string) (string, error)
	// Authorities are CAs in PEM, which are trusted in addition to the system's CAs and the Secret's CA.
	Authorities string
	// TunnelTo is the server's own address, if Endpoint is a tunnel to the server.
	TunnelTo string
	// Addressing is optional. Sharing one saves a request for each object.
	Addressing *Addressing
	// Proxy, if set, replaces the proxy settings from the environment.
	Proxy func(*http.Request) (*url.URL, error)
	// Guarded is for reading on behalf of others, from a server that someone else chose. No request goes to a loopback or
	// link-local address, and no error holds anything that the server sent.
	Guarded bool
}

// Object is an S3 object, which need not exist yet. It is not safe for concurrent use.
type Object struct {
	config     Config
	endpoint   *url.URL
	tunnelTo   *url.URL
	isMetadata func(host string) bool
	resolver   egress.Resolver
	// dial is nil, except in tests.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
	// unfinished are the multipart uploads that are neither complete nor aborted.
	unfinished []string
}

// New checks the endpoint, and sends no request.
func New(config Config) (*Object, error) {
	endpoint, err := s3spec.Endpoint(config.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint is invalid: %w", err)
	}
	tunnelTo, _ := s3spec.Endpoint(config.TunnelTo) // It is nil if there is no tunnel.
	config.Addressing = cmp.Or(config.Addressing, &Addressing{})
	return &Object{config: config, endpoint: endpoint, tunnelTo: tunnelTo, isMetadata: host.IsMetadata, resolver: net.DefaultResolver}, nil
}

// Download copies at most limit bytes of the object to w.
func (o *Object) Download(ctx context.Context, w io.Writer, limit int64) error {
	s, err := o.connect()
	if err != nil {
		return err
	}
	var body io.ReadCloser
	err = s.send(func() (err error) {
		body, _, _, err = s.client.GetObject(ctx, s.Bucket, s.Key, minio.GetObjectOptions{})
		return err
	})
	if err != nil {
		return s.describeError(err)
	}
	defer func() { _ = body.Close() }()
	_, err = io.Copy(w, io.LimitReader(body, limit))
	if _, isDisk := errors.AsType[*fs.PathError](err); isDisk {
		return err
	}
	return s.describeError(err)
}

// session is a client for one operation, with the keys that the Secret held when the operation began.
type session struct {
	v1alpha1.S3Object
	object                             *Object
	keyID, secretKey, token, authority string

	client        *minio.Core
	virtualHosted bool
}

func (o *Object) connect() (*session, error) {
	id, err := o.requiredSecret(v1alpha1.S3AccessKeyIDKey)
	if err != nil {
		return nil, err
	}
	key, err := o.requiredSecret(v1alpha1.S3SecretAccessKeyKey)
	if err != nil {
		return nil, err
	}
	s := &session{S3Object: o.config.S3Object, object: o, keyID: id, secretKey: key}
	s.token, _ = o.config.Secret(v1alpha1.S3SessionTokenKey) // The session token and the CA are optional.
	s.authority, _ = o.config.Secret(v1alpha1.AuthorityKey)
	// Huawei OBS may answer a write in path style with NoSuchKey, which does not show the cause.
	onHuawei := strings.HasSuffix(o.endpoint.Hostname(), ".myhuaweicloud.com")
	if err := s.setClient(onHuawei || o.config.Addressing.virtualHosted.Load()); err != nil {
		return nil, s.quoteError(err) // No server has been asked yet.
	}
	return s, nil
}

// setClient gives the session a new client. Unless virtualHosted is set, the client uses path style, except with the few
// providers that it knows.
func (s *session) setClient(virtualHosted bool) (err error) {
	o := s.object
	endpoint, lookup, serverName := o.endpoint.Host, minio.BucketLookupAuto, cmp.Or(o.tunnelTo, o.endpoint).Hostname()
	if virtualHosted {
		endpoint, lookup = cmp.Or(o.tunnelTo, o.endpoint).Host, minio.BucketLookupDNS
		if serverName, err = o.bucketHost(); err != nil {
			return err
		}
	}
	base, err := o.transport(s.authority, serverName)
	if err != nil {
		return err
	}
	transport := o.guard(base)
	if s.token != "" { // Unlike the secret key, the session token is sent with each request.
		transport = egress.WithCredential{Next: transport, Resolver: o.resolver}
	}
	if virtualHosted && o.tunnelTo != nil {
		transport = tunnel{address: o.endpoint.Host, next: transport}
	}
	client, err := minio.NewCore(endpoint, &minio.Options{
		Creds: credentials.NewStaticV4(s.keyID, s.secretKey, s.token), Secure: o.endpoint.Scheme == "https",
		Region: o.config.Region, Transport: transport, MaxRetries: maxAttempts, BucketLookup: lookup,
	})
	if err != nil {
		return fmt.Errorf("the endpoint is invalid: %w", err)
	}
	// By default, the client would switch to Amazon's dual-stack host, which a firewall may not allow.
	client.SetS3EnableDualstack(strings.Contains(endpoint, ".dualstack."))
	s.client, s.virtualHosted = client, virtualHosted
	return nil
}

// requiredSecret returns a key of the Secret. An empty value is an error, because the client would send unsigned requests.
func (o *Object) requiredSecret(key string) (string, error) {
	value, err := o.config.Secret(key)
	switch {
	case err != nil:
		return "", fmt.Errorf("%w: reading %s: %w", ErrUnavailable, key, err)
	case value == "":
		return "", fmt.Errorf("%w: %s is empty", ErrUnavailable, key)
	}
	return value, nil
}

var fixByCode = map[string]string{
	"NoSuchBucket":                 "create the bucket",
	"NoSuchKey":                    "the object was deleted or has expired",
	"AccessDenied":                 "check the keys, and their rights on the bucket",
	"InvalidAccessKeyId":           "check " + v1alpha1.S3AccessKeyIDKey,
	"SignatureDoesNotMatch":        "check " + v1alpha1.S3SecretAccessKeyKey,
	"ExpiredToken":                 "renew " + v1alpha1.S3SessionTokenKey,
	"AuthorizationHeaderMalformed": "check the region",
}

// describeError turns an error of the client into a message with a fix, or returns nil for nil. It does not wrap the
// original error, because a server may repeat a key in it.
func (s *session) describeError(err error) error {
	if err != nil && s.object.config.Guarded && !errors.Is(err, egress.ErrCleartext) {
		return fmt.Errorf("%w: the bucket %s at %s: %s", ErrUnavailable, s.Bucket, s.object.endpoint, ownWords(err))
	}
	return s.quoteError(err)
}

// quoteError is describeError with the error's own text, which may be the server's.
func (s *session) quoteError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, egress.ErrMetadata):
		return egress.ErrMetadata
	case errors.Is(err, egress.ErrCleartext):
		return egress.ErrCleartext
	}
	message, code := err.Error(), minio.ToErrorResponse(err).Code
	fix := fixByCode[code]
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestEntityTooLarge {
		fix = fmt.Sprintf("let the server, and any proxy before it, accept requests of %d MiB", PartSize>>20)
	}
	if code != "" {
		message = code + ": " + strings.TrimSuffix(message, ".")
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		message = failed.Err.Error()
	}
	for _, secret := range []string{s.token, s.secretKey, s.keyID} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	message = text.Line(message, maxMessage)
	if fix != "" {
		message += "; " + fix
	}
	return fmt.Errorf("%w: the bucket %s at %s: %s", ErrUnavailable, s.Bucket, s.object.endpoint, message)
}

// IsMissing reports whether an error of this package says that the object was deleted or has expired.
func IsMissing(err error) bool {
	return errors.Is(err, ErrUnavailable) && strings.HasSuffix(err.Error(), fixByCode["NoSuchKey"])
}
