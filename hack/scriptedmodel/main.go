// Command scriptedmodel serves a model that follows scripts. See docs/development/scripted-model.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

func main() {
	listen := flag.String("listen", ":8080", "the `address` to listen on")
	scripts := flag.String("scripts", "", "a `directory` of ID.yaml scripts to load")
	apiKey := flag.String("api-key", "", "the `key` that requests for a turn must carry; empty takes any")
	flag.Parse()
	if err := run(*listen, *scripts, *apiKey); err != nil {
		fmt.Fprintln(os.Stderr, "scriptedmodel:", err)
		os.Exit(1)
	}
}

func run(listen, scripts, apiKey string) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; give scripts with -scripts", flag.Arg(0))
	}
	model := script.NewServer(apiKey)
	if scripts != "" {
		if err := model.LoadDir(scripts); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return fmt.Errorf("opening the port: %w", err)
	}
	slog.Info("serving", "address", listener.Addr().String())

	server := &http.Server{Handler: model, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving: %w", err)
	}
	return nil
}
