// Package gateway is the server of the agent protocol. Each agent can reach only the run that owns its pod. The gateway
// keeps all its state in the Kubernetes API, so it runs on every replica.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
	"gatehouse.dev/gatehouse/internal/manager/eventseries"
	"gatehouse.dev/gatehouse/internal/manager/statuswriter"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// maxRequest leaves room for the largest archive in base64.
const maxRequest = gatewayrpc.MaxArchive * 3 / 2

// Config holds the gateway's dependencies and settings.
type Config struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	// Informers report changes to the objects that Client reads. They must come from NewInformer.
	Informers cache.Informers
	Status    statuswriter.Writer
	// Prices apply to the models that have no price of their own.
	Prices money.Prices
	// DefaultStore is nil if the installation has none.
	DefaultStore *archivestore.S3
	// SpanRelay is nil unless the receiver of traces needs credentials.
	SpanRelay *SpanRelay
	// Ping fails if the API server cannot be reached, and so the cache may be stale.
	Ping func(context.Context) error
}

type gateway struct {
	Config
	tokens    *tokenCache
	changes   *changes
	pingCache pingCache
}

// New returns the handler of the agent protocol. When ctx ends, all long polls return.
func New(ctx context.Context, config Config) (http.Handler, error) {
	changes, err := watchChanges(ctx, config.Informers)
	if err != nil {
		return nil, err
	}
	config.Status.Events = eventseries.ByMessage{Next: config.Status.Events}
	g := &gateway{Config: config, tokens: newTokenCache(config.Client), changes: changes}

	mux := http.NewServeMux()
	route(mux, g, gatewayrpc.RouteStart, g.start)
	route(mux, g, gatewayrpc.RouteSync, g.sync)
	route(mux, g, gatewayrpc.RouteProgress, g.progress)
	route(mux, g, gatewayrpc.RouteAsk, g.ask)
	route(mux, g, gatewayrpc.RouteAwait, g.await)
	route(mux, g, gatewayrpc.RouteClaim, g.claim)
	route(mux, g, gatewayrpc.RouteSnapshot, g.snapshot)
	route(mux, g, gatewayrpc.RouteReplace, g.replace)
	route(mux, g, gatewayrpc.RouteFinish, g.finish)
	g.routeDefaultStore(mux)
	g.routeEarlier(mux)
	g.routeSpans(mux)
	return mux, nil
}

// route registers a JSON handler. The handler gets the authenticated caller, with the caller's cached run.
func route[Request, Response any](mux *http.ServeMux, g *gateway, path string, serve func(context.Context, caller, Request) (Response, error)) {
	handle(mux, path, func(w http.ResponseWriter, r *http.Request) error {
		who, err := g.identify(r)
		if err != nil {
			return err
		}
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
			return decodeError(err)
		}
		response, err := serve(r.Context(), who, request)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(response)
	})
}

// handle registers a handler, and turns its error into a response. The agent retries after any error but a refusal.
func handle(mux *http.ServeMux, path string, serve func(http.ResponseWriter, *http.Request) error) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil {
			return
		}
		status := http.StatusServiceUnavailable
		if known, ok := errors.AsType[*gatewayrpc.Error](err); ok {
			status = known.Status
		} else if r.Context().Err() == nil {
			ctrl.Log.WithName("gateway").Error(err, "Could not serve an agent", "route", path)
		}
		if status == http.StatusServiceUnavailable {
			w.Header().Set("Connection", "close") // so that the next attempt may reach another replica
		}
		http.Error(w, err.Error(), status)
	})
}

// decodeError gives an invalid body a final status, and a truncated body a status that the agent retries.
func decodeError(err error) error {
	status := http.StatusBadRequest
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	if tooLarge || wrongType {
		status = gatewayrpc.StatusRefused
	}
	return gatewayrpc.Errorf(status, "reading the request: %v", err)
}

// readRun reads the caller's run from the API server, because the cache may not show the caller's last write. For a
// deleted run it returns an empty one, which checkOwns rejects.
func (g *gateway) readRun(ctx context.Context, who caller) (*v1alpha1.AgentRun, error) {
	run := &v1alpha1.AgentRun{}
	if err := g.APIReader.Get(ctx, client.ObjectKeyFromObject(who.run), run); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the run: %w", err)
	}
	return run, nil
}

// updateRun changes the status of the caller's run, if the run still belongs to the caller.
func (g *gateway) updateRun(ctx context.Context, who caller, change func(*v1alpha1.AgentRun)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		before, err := g.readRun(ctx, who)
		if err != nil {
			return err
		}
		if err := who.checkOwns(before); err != nil {
			return err
		}
		after := before.DeepCopy()
		change(after)
		return g.Status.Write(ctx, before, after)
	})
}
