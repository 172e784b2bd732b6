package gatewayrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// The routes to the run that spec.continueFrom names. The response of RouteEarlierArchive is the archive itself.
const (
	RouteEarlier        = "/v1/earlier"
	RouteEarlierArchive = "/v1/earlier/archive"
)

// FeatureContinue says that the agent applies continueFrom.
const FeatureContinue = "continueFrom"

// downloadTimeout bounds one attempt to read an archive.
const downloadTimeout = 10 * time.Minute

// Earlier is the run that a follow-up continues.
type Earlier struct {
	Spec   v1alpha1.AgentRunSpec   `json:"spec"`
	Status v1alpha1.AgentRunStatus `json:"status"`
}

// EarlierArchive asks for the earlier run's archive, unless that is in the run's own S3 store.
type EarlierArchive struct {
	// Recovered asks for status.recoveredJournal instead.
	Recovered bool `json:"recovered,omitempty"`
}

// Earlier returns the run that this one continues.
func (c *Client) Earlier(ctx context.Context) (earlier Earlier, err error) {
	_, err = c.post(ctx, RouteEarlier, struct{}{}, &earlier)
	return earlier, err
}

// EarlierArchive copies an archive of the run that this one continues to w. It tries once. If trying again may succeed,
// the error is a StoreError.
func (c *Client) EarlierArchive(ctx context.Context, request EarlierArchive, w io.Writer) error {
	body, _ := json.Marshal(request) // A bool always encodes.
	attempt, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	err := c.send(attempt, RouteEarlierArchive, bytes.NewReader(body), "application/json", w)
	if _, isDisk := errors.AsType[*fs.PathError](err); isDisk || HasStatus(err, StatusRefused) {
		return err
	}
	return storeError(ctx, err)
}
