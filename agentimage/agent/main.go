// The agent is the program of a run pod's first container. It prints the run's journal to its
// standard output, and its own troubles to its standard error.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent"
	"gatehouse.dev/gatehouse/internal/agent/harness"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	adapters "gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/version"
)

const (
	outageTimeout = 15 * time.Minute
	// drain leaves most of the pod's 30 seconds for storing.
	drain = 10 * time.Second
)

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	slog.Info("The agent is starting", "version", version.String())
	if err := run(); err != nil {
		slog.Error("The agent stopped", "error", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	// It is closed last, so that neither the toolbox nor the journal waits for the receiver.
	tracer := tracing.New(os.Getenv(podlayout.TracingEndpointEnv), os.Getenv(podlayout.TracingContentEnv) != "")
	defer tracer.Close()

	tools, err := toolboxrpc.Connect(ctx, podlayout.Socket)
	if err != nil {
		return err
	}
	defer func() { _ = tools.Close() }()
	var git *toolboxrpc.Client
	if os.Getenv(podlayout.GitEnv) != "" {
		if git, err = toolboxrpc.Connect(ctx, podlayout.GitSocket); err != nil {
			return err
		}
		defer func() { _ = git.Close() }()
	}
	container := harness.Config{EndpointDir: podlayout.HarnessEndpointDir, Find: adapters.Find}
	if os.Getenv(podlayout.HarnessEnv) != "" {
		if container.Toolbox, err = toolboxrpc.Connect(ctx, podlayout.HarnessSocket); err != nil {
			return err
		}
		defer func() { _ = container.Toolbox.Close() }()
	}
	record, err := journal.Open(ctx, podlayout.JournalFile, os.Stdout)
	if err != nil {
		return err
	}
	defer func() { _ = record.Close() }()

	proxy, err := invoke.NewProxy("")
	if err != nil {
		return err
	}
	authorities, _ := os.ReadFile(podlayout.TrustFile) // most clusters have none of their own

	gateway := gatewayrpc.NewClient(os.Getenv(podlayout.GatewayEnv), podlayout.TokenFile, podlayout.CAFile)
	return agent.Run(ctx, agent.Config{
		Gateway:        gateway,
		DefaultStore:   gatewayrpc.DefaultStore{Client: gateway},
		Earlier:        gateway,
		TempDir:        podlayout.StateDir,
		Toolbox:        tools,
		Git:            git,
		Harness:        container,
		ConfigMaps:     os.DirFS(podlayout.ConfigMapsDir),
		IdentityTokens: os.DirFS(podlayout.IdentityDir),
		Sandbox:        v1alpha1.Sandbox(os.Getenv(podlayout.SandboxEnv)),
		Network:        invoke.Network{Proxy: proxy, SocketDir: podlayout.EgressDir, Secret: secret},
		Authorities:    string(authorities),
		Journal:        record,
		Tracer:         tracer,
		OutageTimeout:  outageTimeout,
		Drain:          drain,
	})
}

func secret(ref v1alpha1.SecretKeyReference) (string, error) {
	value, exists := os.LookupEnv(podlayout.SecretEnv(ref.Name) + ref.Key)
	if current, err := os.ReadFile(podlayout.SecretFile(ref.Name, ref.Key)); err == nil {
		value = string(current)
	} else if !exists {
		return "", fmt.Errorf("the Secret %q lacks the key %q, or has been named only since this run's pod was made", ref.Name, ref.Key)
	}
	return strings.TrimSpace(value), nil
}
