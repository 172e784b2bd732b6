// Command console serves Gatehouse's web console in a cluster. It signs people in by OpenID Connect, and impersonates them.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	_ "golang.org/x/crypto/x509roots/fallback" // the image holds no certificate authorities
	"k8s.io/klog/v2"

	"gatehouse.dev/gatehouse/internal/console/incluster"
	"gatehouse.dev/gatehouse/internal/version"
)

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	klog.SetSlogLogger(slog.Default())

	if err := run(); err != nil && !errors.Is(err, flag.ErrHelp) {
		slog.Error("Stopping", "error", err)
		os.Exit(1)
	}
}

func run() error {
	options, err := incluster.Parse(os.Args[1:], os.Stderr)
	if err != nil {
		return err
	}
	slog.Info("Starting", "version", version.String())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return incluster.Run(ctx, options, slog.Default())
}
