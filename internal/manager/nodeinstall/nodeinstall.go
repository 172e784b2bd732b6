// Package nodeinstall prepares a node for run pods: it keeps the sandbox's seccomp profile where the
// kubelet looks for it, or its AppArmor profile in the kernel.
package nodeinstall

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"time"

	"gatehouse.dev/gatehouse/internal/manager/apparmor"
	"gatehouse.dev/gatehouse/internal/manager/seccomp"
)

// repairInterval is how soon a profile that was removed or changed is put back.
const repairInterval = 30 * time.Second

// Run installs a profile, and keeps it installed until ctx ends. It leaves it in place then, as
// running pods may still have containers to start.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("install-node", flag.ExitOnError)
	kind := flags.String("profile", "seccomp", "the profile to install: seccomp or apparmor, which need different privileges")
	dir := flags.String("seccomp-dir", "/host/seccomp", "where the kubelet's seccomp directory is mounted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch *kind {
	case "seccomp":
		return keep(ctx, seccomp.ProfilePath, func() error { return seccomp.Install(*dir) })
	case "apparmor":
		return keep(ctx, apparmor.ProfileName, func() error { return apparmor.Load(ctx, "/") })
	default:
		return fmt.Errorf("-profile is %q: write seccomp or apparmor", *kind)
	}
}

func keep(ctx context.Context, profile string, install func() error) error {
	slog.Info("Keeping the profile installed", "profile", profile)
	for {
		switch err := install(); {
		case errors.Is(err, apparmor.ErrDisabled):
			// A DaemonSet's pod that ends is started again.
			slog.Info("The node has no AppArmor, and needs no profile")
			<-ctx.Done()
		case err != nil:
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(repairInterval):
		}
	}
}
