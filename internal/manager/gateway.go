package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/internal/certs"
	"gatehouse.dev/gatehouse/internal/gateway"
	"gatehouse.dev/gatehouse/internal/runstatus"
)

func addGateway(ctx context.Context, mgr ctrl.Manager, o Options, status runstatus.Writer, keeper *certs.Keeper) error {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	handler, err := gateway.New(ctx, gateway.Config{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Informers: mgr.GetCache(), Status: status,
		// Every account may read /livez, but none of the paths below it.
		Ping: func(ctx context.Context) error { return api.RESTClient().Get().AbsPath("/livez").Do(ctx).Error() },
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
	keeper.Serve(server.TLSConfig)
	return mgr.Add(gatewayServer{server})
}

// gatewayServer starts once the cache has synced, on every replica.
type gatewayServer struct{ server *http.Server }

func (gatewayServer) NeedLeaderElection() bool { return false }

func (g gatewayServer) Start(ctx context.Context) error {
	// There is nothing to drain: an agent repeats its request, and another replica serves it.
	defer context.AfterFunc(ctx, func() { _ = g.server.Close() })()
	if err := g.server.ListenAndServeTLS("", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving the gateway: %w", err)
	}
	return nil
}
