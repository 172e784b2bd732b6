package gatewayrpc

import (
	"context"
	"errors"
	"io"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// The routes to the installation's default store. The body of RouteUpload is the archive itself.
const (
	RouteProbeStore = "/v1/store/probe"
	RouteUpload     = "/v1/store/upload"
)

// StoreError is a failure of the default store, or of the connection to it. Trying again may succeed.
type StoreError struct{ error }

// DefaultStore writes the run's archive to the installation's S3 store. Only the gateway has that store's credentials.
type DefaultStore struct{ Client *Client }

// Probe checks that the archive can be written.
func (s DefaultStore) Probe(ctx context.Context) error {
	_, err := s.Client.post(ctx, RouteProbeStore, struct{}{}, nil)
	return storeError(ctx, err)
}

// Upload stores what write writes, whole or not at all. It tries once.
func (s DefaultStore) Upload(ctx context.Context, write func(io.Writer) error) (*v1alpha1.StoredOutputs, error) {
	body, feed := io.Pipe()
	stored, answered := &v1alpha1.StoredOutputs{}, make(chan error)
	go func() {
		err := s.Client.send(ctx, RouteUpload, body, "application/gzip", stored)
		_ = body.Close() // Closing a pipe never fails.
		answered <- err
	}()
	writeErr := write(feed)
	_ = feed.CloseWithError(writeErr)
	switch err := <-answered; {
	case writeErr != nil && (err == nil || !errors.Is(writeErr, io.ErrClosedPipe)):
		return nil, writeErr
	case err != nil:
		return nil, storeError(ctx, err)
	}
	return stored, nil
}

func storeError(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || HasStatus(err, StatusDismissed) {
		return err
	}
	return StoreError{err}
}
