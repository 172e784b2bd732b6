package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"
)

// linkLifetime is the longest lifetime that S3 allows for a presigned URL.
const linkLifetime = 7 * 24 * time.Hour

// Link returns a presigned URL, with which anyone can read this one object for linkLifetime.
func (o *Object) Link(ctx context.Context) (string, error) {
	s, err := o.connect()
	if err != nil {
		return "", err
	}
	if err := s.learnAddressing(ctx); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout) // The client may ask the server for the bucket's region.
	defer cancel()
	link, err := s.client.PresignedGetObject(ctx, s.Bucket, s.Key, linkLifetime, nil)
	if err != nil {
		return "", s.describeError(err)
	}
	return link.String(), nil
}

// DownloadLink downloads the object from a URL that Link returned, and needs no keys. If viaEndpoint is set, it connects to the
// object's Endpoint instead of the link's host. The link appears in no error.
func (o *Object) DownloadLink(ctx context.Context, link string, viaEndpoint bool, w io.Writer, limit int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return fmt.Errorf("%w: the link to the archive is no URL", ErrUnavailable)
	}
	// Whoever may edit the link's ConfigMap must not choose the path of a request.
	if path := request.URL.Path; o.config.Guarded && path != "/"+o.config.Key && path != "/"+o.config.Bucket+"/"+o.config.Key {
		return fmt.Errorf("%w: the link leads to another object than the run's archive; the manager writes it again within a day, or when it starts", ErrUnavailable)
	}
	transport, err := o.transport("", request.URL.Hostname())
	if err != nil {
		return err
	}
	if viaEndpoint { // The signature covers request.Host, so only the URL changes.
		request.URL = &url.URL{Scheme: o.endpoint.Scheme, Host: o.endpoint.Host, Path: request.URL.Path, RawPath: request.URL.RawPath, RawQuery: request.URL.RawQuery}
	}
	defer transport.CloseIdleConnections()
	failed := func(cause any) error {
		if err, isError := cause.(error); isError && o.config.Guarded {
			cause = ownWords(err)
		}
		return fmt.Errorf("%w: the bucket %s at %s: %v", ErrUnavailable, o.config.Bucket, o.endpoint, cause)
	}
	response, err := o.guard(transport).RoundTrip(request)
	if err != nil {
		return failed(err)
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return failed(fixByCode["NoSuchKey"])
	case http.StatusForbidden:
		return failed("it refuses the run's link, which the manager renews daily and when it starts; check that the manager runs, and that its keys may get objects")
	default:
		return failed(fmt.Sprintf("it answers with the status %d", response.StatusCode))
	}
	_, err = io.Copy(w, io.LimitReader(response.Body, limit))
	if _, isDisk := errors.AsType[*fs.PathError](err); err == nil || isDisk {
		return err
	}
	return failed(err)
}
