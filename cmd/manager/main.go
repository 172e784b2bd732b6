// The manager is the Gatehouse operator. Run as "manager install-node", it installs the sandbox's seccomp profile on
// a node, for the node installer's DaemonSet.
package main

import (
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
	"gatehouse.dev/gatehouse/internal/version"
)

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	klog.SetSlogLogger(slog.Default())

	if err := run(); err != nil {
		slog.Error("Stopping", "error", err)
		os.Exit(1)
	}
}

func run() error {
	slog.Info("Starting", "version", version.String())
	ctx := ctrl.SetupSignalHandler()
	if len(os.Args) > 1 && os.Args[1] == "install-node" {
		return nodeprofile.RunInstaller(ctx, os.Args[2:])
	}

	var options manager.Options
	options.Bind(flag.CommandLine)
	flag.Parse()
	cluster, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	return manager.Run(ctx, cluster, options)
}
