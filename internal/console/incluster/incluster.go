// Package incluster is the console as a program in a cluster, where people sign in by OpenID Connect.
package incluster

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"gatehouse.dev/gatehouse/internal/console"
	"gatehouse.dev/gatehouse/internal/console/signin"
)

// shutdownGrace is well within a pod's default grace period.
const shutdownGrace = 10 * time.Second

// Run serves the console until ctx ends.
func Run(ctx context.Context, o Options, log *slog.Logger) error {
	cluster, err := clusterConfig(o.Kubeconfig)
	if err != nil {
		return err
	}
	signIn, err := signin.NewOIDC(signin.OIDCOptions{
		Origin: o.Origin, Provider: o.Provider, Mapping: o.Mapping, Lifetime: o.SessionLifetime, Cluster: cluster, Log: log,
	})
	if err != nil {
		return err
	}
	pages, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	probes, err := net.Listen("tcp", o.HealthListen)
	if err != nil {
		_ = pages.Close() // Nothing has used it.
		return fmt.Errorf("--health-listen: %w", err)
	}
	sessions, endSessions := context.WithCancel(context.WithoutCancel(ctx))
	defer endSessions()
	handler := console.New(sessions, console.Options{Origin: o.Origin, Namespaces: o.Namespaces, SignIn: signIn})

	log.Info("Serving", "url", o.Origin.String(), "listen", pages.Addr().String(), "healthListen", probes.Addr().String())
	go signIn.CheckProvider()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return console.Serve(ctx, pages, handler, shutdownGrace) })
	group.Go(func() error { return console.Serve(ctx, probes, health(), 0) })
	return group.Wait()
}

// health does not depend on the provider or the API server. A restart would mend neither, and would sign everybody out.
func health() http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{"/healthz", "/readyz"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	}
	return mux
}

func clusterConfig(kubeconfig string) (config *rest.Config, err error) {
	if kubeconfig == "" {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w; run the console in a pod with a ServiceAccount's token, or check --kubeconfig", err)
	}
	// The user agent becomes the field manager of each write.
	config.UserAgent = "gatehouse-console"
	return config, nil
}
