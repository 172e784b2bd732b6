// Package nodeprofile builds the seccomp profile that bubblewrap needs in the toolbox container, and installs it on a
// node. The runtimes' default profile forbids the mounts and namespaces that a sandbox is built from. Package apparmor
// has the other profile.
package nodeprofile

import (
	"context"
	"flag"
	"log/slog"
	"time"

	"gatehouse.dev/gatehouse/internal/apparmor"
)

// AppArmorName is the localhostProfile of the AppArmor profile.
const AppArmorName = apparmor.ProfileName

// repairInterval is how soon a profile that was removed or changed is put back.
const repairInterval = 30 * time.Second

// RunInstaller installs the seccomp profile, and keeps it installed until ctx ends. It does not remove the profile on
// exit, because running pods may still have containers to start.
func RunInstaller(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("install-node", flag.ExitOnError)
	dir := flags.String("seccomp-dir", "/host/seccomp", "where the kubelet's seccomp directory is mounted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	slog.Info("Keeping the profile installed", "profile", SeccompPath)
	for {
		if err := InstallSeccomp(*dir); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(repairInterval):
		}
	}
}
