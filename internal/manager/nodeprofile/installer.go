// Package nodeprofile builds the seccomp and AppArmor profiles that bubblewrap needs in the toolbox container, and
// installs them on a node. The runtimes' default profiles forbid the mounts and namespaces that a sandbox is built
// from.
package nodeprofile

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"time"
)

// repairInterval is how soon a profile that was removed or changed is put back.
const repairInterval = 30 * time.Second

// RunInstaller installs a profile, and keeps it installed until ctx ends. It does not remove the profile on exit,
// because running pods may still have containers to start.
func RunInstaller(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("install-node", flag.ExitOnError)
	kind := flags.String("profile", "seccomp", "the profile to install: seccomp or apparmor, which need different privileges")
	dir := flags.String("seccomp-dir", "/host/seccomp", "where the kubelet's seccomp directory is mounted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch *kind {
	case "seccomp":
		return keepInstalled(ctx, SeccompPath, func() error { return InstallSeccomp(*dir) })
	case "apparmor":
		return keepInstalled(ctx, AppArmorName, func() error { return LoadAppArmor(ctx, "/") })
	default:
		return fmt.Errorf("-profile is %q: write seccomp or apparmor", *kind)
	}
}

func keepInstalled(ctx context.Context, profile string, install func() error) error {
	slog.Info("Keeping the profile installed", "profile", profile)
	for {
		switch err := install(); {
		case errors.Is(err, ErrNoAppArmor):
			// Keep running, or the DaemonSet would restart the pod again and again.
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
