package gatewayrpc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	requestTimeout = LongPoll + 5*time.Second
	archiveTimeout = time.Minute
	dialTimeout    = 3 * time.Second
)

// Client is an agent's client of the gateway. Each method retries until the gateway serves the request, answers with
// StatusRefused or StatusDismissed, or the context ends.
type Client struct {
	url       string
	tokenFile string
	agentID   string
	http      *http.Client
}

// NewClient returns a client with a new agent ID. The client reads the token and CA files again for each use, as the kubelet
// replaces them.
func NewClient(url, tokenFile, caFile string) *Client {
	// A transport with its own dialer speaks HTTP/1.1, so a request that times out also closes its dead connection. With no
	// Proxy set, the transport ignores any proxy in the environment.
	transport := &http.Transport{
		IdleConnTimeout: time.Minute,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			bundle, err := os.ReadFile(caFile)
			if err != nil {
				return nil, fmt.Errorf("reading the gateway's certificates: %w", err)
			}
			roots := x509.NewCertPool()
			if !roots.AppendCertsFromPEM(bundle) {
				return nil, fmt.Errorf("reading the gateway's certificates: %s holds none", caFile)
			}
			dialer := tls.Dialer{
				NetDialer: &net.Dialer{Timeout: dialTimeout},
				Config:    &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
			}
			return dialer.DialContext(ctx, network, address)
		},
	}
	return &Client{url: url, tokenFile: tokenFile, agentID: rand.Text(), http: &http.Client{Transport: transport}}
}

// Start registers this process as the run's agent.
func (c *Client) Start(ctx context.Context, start Start) error {
	_, err := c.post(ctx, RouteStart, start, nil)
	return err
}

// Sync waits for an Assignment, and returns the end of the lease that comes with it.
func (c *Client) Sync(ctx context.Context, sync Sync) (a Assignment, leaseEnd time.Time, err error) {
	sent, err := c.post(ctx, RouteSync, sync, &a)
	return a, sent.Add(Lease), err
}

// Progress reports the run's usage so far.
func (c *Client) Progress(ctx context.Context, progress Progress) error {
	_, err := c.post(ctx, RouteProgress, progress, nil)
	return err
}

// Ask creates an Approval.
func (c *Client) Ask(ctx context.Context, ask Ask) (a Answer, err error) {
	_, err = c.post(ctx, RouteAsk, ask, &a)
	return a, err
}

// Await waits for an Approval's decision, but may return while it is still pending.
func (c *Client) Await(ctx context.Context, ref ApprovalRef) (a Answer, err error) {
	_, err = c.post(ctx, RouteAwait, ref, &a)
	return a, err
}

// Claim marks an Approval as used by this process. The call may run only if the Answer says Approved.
func (c *Client) Claim(ctx context.Context, ref ApprovalRef) (a Answer, err error) {
	_, err = c.post(ctx, RouteClaim, ref, &a)
	return a, err
}

// Snapshot stores the work so far.
func (c *Client) Snapshot(ctx context.Context, snapshot Snapshot) error {
	_, err := c.post(ctx, RouteSnapshot, snapshot, nil)
	return err
}

// Replace announces the archive that is about to overwrite the run's snapshot in S3, so that the object
// has a known digest even if the agent dies before it reports again.
func (c *Client) Replace(ctx context.Context, next v1alpha1.Checksum) error {
	_, err := c.post(ctx, RouteReplace, next, nil)
	return err
}

// Finish stores what the run made, and ends it.
func (c *Client) Finish(ctx context.Context, finish Finish) error {
	_, err := c.post(ctx, RouteFinish, finish, nil)
	return err
}

// post sends a request, with retries. It returns the time at which the successful attempt began.
func (c *Client) post(ctx context.Context, route string, request, response any) (time.Time, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return time.Time{}, fmt.Errorf("encoding the request to %s: %w", route, err)
	}
	retryDelays := backoff.NewExponentialBackOff()
	retryDelays.InitialInterval, retryDelays.MaxInterval = 50*time.Millisecond, 3*time.Second
	attempt := func() (time.Time, error) {
		sent := time.Now()
		err := c.postOnce(ctx, route, body, response)
		if HasStatus(err, StatusRefused) || HasStatus(err, StatusDismissed) {
			err = backoff.Permanent(err)
		}
		return sent, err
	}
	return backoff.Retry(ctx, attempt, backoff.WithBackOff(retryDelays), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			slog.Warn("The gateway did not serve a request; trying again", "route", route, "error", err)
		}))
}

func (c *Client) postOnce(ctx context.Context, route string, body []byte, response any) error {
	timeout := requestTimeout
	if route == RouteFinish || route == RouteSnapshot {
		timeout = archiveTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return c.send(ctx, route, bytes.NewReader(body), "application/json", response)
}

func (c *Client) send(ctx context.Context, route string, body io.Reader, contentType string, response any) error {
	token, err := os.ReadFile(c.tokenFile)
	if err != nil {
		return fmt.Errorf("reading the pod's token: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+route, body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	req.Header.Set("Content-Type", contentType)
	req.Header.Set(AgentHeader, c.agentID)

	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if stream, isStream := response.(io.Writer); isStream && resp.StatusCode == http.StatusOK {
		_, err := io.Copy(stream, resp.Body)
		return err
	}
	answer, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode != http.StatusOK:
		return &Error{Status: resp.StatusCode, Message: cmp.Or(strings.TrimSpace(string(answer)), resp.Status)}
	case response == nil:
		return nil
	}
	return json.Unmarshal(answer, response)
}
