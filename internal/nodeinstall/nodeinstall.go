// Package nodeinstall prepares a node for run pods: it keeps the sandbox's seccomp profile where the
// kubelet looks for it.
package nodeinstall

import (
	"context"
	"flag"
	"log/slog"
	"time"

	"gatehouse.dev/gatehouse/internal/seccomp"
)

// repairInterval is how soon a profile that was removed or changed is put back.
const repairInterval = 30 * time.Second

// Run installs the profile, and keeps it installed until ctx ends. It leaves it in place then, as
// running pods may still have containers to start.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("install-node", flag.ExitOnError)
	dir := flags.String("seccomp-dir", "/host/seccomp", "where the kubelet's seccomp directory is mounted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	slog.Info("Keeping the seccomp profile installed", "profile", seccomp.ProfilePath)
	for {
		if err := seccomp.Install(*dir); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(repairInterval):
		}
	}
}
