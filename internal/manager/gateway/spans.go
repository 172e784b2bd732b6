package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/otlp"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxSpanBytes limits the memory of the spans that a replica is passing on. Each request counts as at least minSpanBytes.
	maxSpanBytes, minSpanBytes = 32 << 20, 64 << 10

	reasonSpansLost = "SpansLost"
)

// SpanRelay is a receiver of traces that needs credentials. Only the manager has them, so agents send their spans through
// the gateway.
type SpanRelay struct {
	Receiver otlp.Receiver
	// HeaderDir has a file for each header. It is read for each request, so that a changed Secret needs no restart.
	HeaderDir string
}

// spanLimits bound the requests that a replica is passing on.
type spanLimits struct {
	bytes *semaphore.Weighted
	// pods has the UID of each pod with a request in flight. A pod may have one, so that it cannot take all the bytes.
	pods sync.Map
}

func (g *gateway) routeSpans(mux *http.ServeMux) {
	route(mux, g, gatewayrpc.RouteSpansLost, g.spansLost)
	limits := &spanLimits{bytes: semaphore.NewWeighted(maxSpanBytes)}
	handle(mux, gatewayrpc.RouteSpans, func(w http.ResponseWriter, r *http.Request) error {
		result, err := g.relaySpans(r, limits)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(result)
	})
}

func (g *gateway) spansLost(_ context.Context, who caller, lost gatewayrpc.SpansLost) (empty, error) {
	g.Status.Events.Eventf(who.run, nil, corev1.EventTypeWarning, reasonSpansLost, "Trace", "The run's trace lacks spans: %s", text.Line(lost.Problem, 900))
	return empty{}, nil
}

// relaySpans passes on spans of the caller's own trace. Nothing of the request but its body reaches the receiver.
func (g *gateway) relaySpans(r *http.Request, limits *spanLimits) (result gatewayrpc.SpansResult, err error) {
	who, err := g.identify(r)
	switch {
	case err != nil:
		return result, err
	case g.SpanRelay == nil:
		return result, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "the chart's tracing.secretName is no longer set")
	case r.ContentLength < 0 || r.ContentLength > gatewayrpc.MaxSpans:
		return result, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "a request must state its length, and have at most %d bytes", gatewayrpc.MaxSpans)
	}
	busy := gatewayrpc.Errorf(http.StatusServiceUnavailable, "earlier spans are still waiting for the receiver")
	if _, inFlight := limits.pods.LoadOrStore(who.pod.uid, true); inFlight {
		return result, busy
	}
	defer limits.pods.Delete(who.pod.uid)
	weight := max(r.ContentLength, minSpanBytes)
	if !limits.bytes.TryAcquire(weight) {
		return result, busy
	}
	defer limits.bytes.Release(weight)

	spans := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, spans); err != nil {
		return result, decodeError(err)
	}
	if traceID, err := uuid.Parse(string(who.run.UID)); err != nil || !otlp.AllInTrace(spans, traceID[:]) {
		return result, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "a request must hold only spans of the run's own trace")
	}
	headers, err := g.SpanRelay.headers()
	if err != nil {
		return gatewayrpc.SpansResult{Problem: err.Error()}, nil // the agent reports the problem
	}
	// An agent waits only briefly for its last spans. They are still worth sending once it has gone.
	return g.SpanRelay.Receiver.Export(context.WithoutCancel(r.Context()), spans, headers), nil
}

// ownHeaders describe the request itself, so the Secret cannot set them.
var ownHeaders = []string{"Host", "Connection", "Content-Type", "Content-Length", "Content-Encoding", "Transfer-Encoding", "Accept-Encoding"}

// headers reads the Secret. Its error holds no value.
func (s *SpanRelay) headers() (http.Header, error) {
	const secret = "the Secret that the chart's tracing.secretName names"
	files, err := os.ReadDir(s.HeaderDir)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", secret, err)
	}
	headers := http.Header{}
	for _, file := range files {
		name := file.Name()
		if strings.HasPrefix(name, "..") { // The kubelet keeps its own files under such names.
			continue
		}
		content, err := os.ReadFile(filepath.Join(s.HeaderDir, name))
		value := strings.TrimSpace(string(content))
		switch {
		case err != nil:
			return nil, fmt.Errorf("reading %s: %w", secret, err)
		case slices.Contains(ownHeaders, http.CanonicalHeaderKey(name)):
			return nil, fmt.Errorf("%s has the key %s, which is a header that Gatehouse sets; remove it", secret, name)
		case value == "" || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("the key %s of %s is empty or has more than one line; give it the header's value alone", name, secret)
		}
		headers.Set(name, value)
	}
	if len(headers) == 0 {
		return nil, fmt.Errorf("%s is missing or empty; create it in the manager's namespace", secret)
	}
	return headers, nil
}
