// Package s3store writes and reads one object on an S3-compatible server. It signs only with the keys that it is given,
// never with ambient credentials, and no key appears in its errors.
package s3store

import (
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
	// ServerName is the name in the server's certificate. Set it if Endpoint is a tunnel to the server.
	ServerName string
	// Proxy, if set, replaces the proxy settings from the environment.
	Proxy func(*http.Request) (*url.URL, error)
}

// Object is an S3 object, which need not exist yet. It is not safe for concurrent use.
type Object struct {
	config     Config
	endpoint   *url.URL
	isMetadata func(host string) bool
	resolver   egress.Resolver
	// unfinished are the multipart uploads that are neither complete nor aborted.
	unfinished []string
}

// New checks the endpoint, and sends no request.
func New(config Config) (*Object, error) {
	endpoint, err := s3spec.Endpoint(config.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint is invalid: %w", err)
	}
	return &Object{config: config, endpoint: endpoint, isMetadata: host.IsMetadata, resolver: net.DefaultResolver}, nil
}

// Download copies at most limit bytes of the object to w.
func (o *Object) Download(ctx context.Context, w io.Writer, limit int64) error {
	s, err := o.connect()
	if err != nil {
		return err
	}
	body, _, _, err := s.client.GetObject(ctx, s.Bucket, s.Key, minio.GetObjectOptions{})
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
	client  *minio.Core
	secrets []string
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
	token, _ := o.config.Secret(v1alpha1.S3SessionTokenKey) // The session token and the CA are optional.
	caBundle, _ := o.config.Secret(v1alpha1.AuthorityKey)
	var transport http.RoundTripper
	transport, err = o.transport(caBundle)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if token != "" { // Unlike the secret key, the session token is sent with each request.
		transport = egress.WithCredential{Next: transport, Resolver: o.resolver}
	}
	client, err := minio.NewCore(o.endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(id, key, token), Secure: o.endpoint.Scheme == "https",
		Region: o.config.Region, Transport: transport, MaxRetries: maxAttempts,
	})
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint is invalid: %w", err)
	}
	// By default, the client would switch to Amazon's dual-stack host, which a firewall may not allow.
	client.SetS3EnableDualstack(strings.Contains(o.endpoint.Host, ".dualstack."))
	return &session{S3Object: o.config.S3Object, client: client, secrets: []string{token, key, id}}, nil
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
	switch {
	case err == nil:
		return nil
	case errors.Is(err, egress.ErrMetadata):
		return egress.ErrMetadata
	case errors.Is(err, egress.ErrCleartext):
		return egress.ErrCleartext
	}
	message, code := err.Error(), minio.ToErrorResponse(err).Code
	if code != "" {
		message = code + ": " + strings.TrimSuffix(message, ".")
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		message = failed.Err.Error()
	}
	for _, secret := range s.secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	message = text.Line(message, maxMessage)
	if fixByCode[code] != "" {
		message += "; " + fixByCode[code]
	}
	return fmt.Errorf("%w: the bucket %s at %s: %s", ErrUnavailable, s.Bucket, s.client.EndpointURL(), message)
}
