package manager

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/manager/certs"
	"gatehouse.dev/gatehouse/internal/manager/gateway"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/manager/statuswriter"
	"gatehouse.dev/gatehouse/internal/otlp"
)

// drainTimeout is how long a stopping replica waits for requests in flight. An agent retries a request that is cut off.
const drainTimeout = 10 * time.Second

func addGateway(ctx context.Context, mgr ctrl.Manager, o Options, status statuswriter.Writer, rotator *certs.Rotator) error {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	relay, err := spanRelay(o.Pods, net.DefaultResolver)
	if err != nil {
		return err
	}
	handler, err := gateway.New(ctx, gateway.Config{
		Client: mgr.GetClient(), APIReader: strictReader{mgr.GetAPIReader()}, Informers: mgr.GetCache(), Status: status, Prices: o.Prices,
		DefaultStore: o.DefaultStore, SpanRelay: relay,
		Ping: func(ctx context.Context) error { return ping(ctx, api) },
	})
	if err != nil {
		return err
	}
	server := &http.Server{
		Addr:              net.JoinHostPort(o.ListenHost, strconv.Itoa(o.GatewayPort)),
		Handler:           handler,
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS13},
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	rotator.ConfigureTLS(server.TLSConfig)
	return mgr.Add(gatewayServer{server})
}

// spanRelay returns nil if the receiver of traces needs no credentials.
func spanRelay(pods podspec.Config, resolver egress.Resolver) (*gateway.SpanRelay, error) {
	if pods.Tracing.HeaderDir == "" {
		return nil, nil
	}
	transport, err := outboundTransport(pods.Outbound)
	if err != nil {
		return nil, err
	}
	receiver := otlp.Receiver{Endpoint: pods.Tracing.Endpoint, Transport: egress.WithCredential{Next: transport, Resolver: resolver}}
	return &gateway.SpanRelay{Receiver: receiver, HeaderDir: pods.Tracing.HeaderDir}, nil
}

// gatewayServer runs on every replica. Unlike controller-runtime's Server, it starts only after the cache has synced.
type gatewayServer struct{ server *http.Server }

func (gatewayServer) NeedLeaderElection() bool { return false }

func (g gatewayServer) Start(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() { failed <- g.server.ListenAndServeTLS("", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving the gateway: %w", err)
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := g.server.Shutdown(draining); err != nil {
		return g.server.Close()
	}
	return nil
}
