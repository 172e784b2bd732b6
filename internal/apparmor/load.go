package apparmor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrUnavailable says that pods on a node cannot have a profile: the kernel has no AppArmor, or the node is itself a
// container that does not mount securityfs, as in kind.
var ErrUnavailable = errors.New("the node has no AppArmor")

// Load loads the profile into the kernel, unless a profile of that name is already enforced. It runs the agent image's
// apparmor_parser, which is of version 3 and compiles for the running kernel. root is "/" except in tests.
func Load(ctx context.Context, root string) error {
	if enabled, _ := os.ReadFile(filepath.Join(root, "sys/module/apparmor/parameters/enabled")); !bytes.HasPrefix(enabled, []byte("Y")) {
		return ErrUnavailable
	}
	kernel := filepath.Join(root, "sys/kernel/security/apparmor")
	loaded, err := os.ReadFile(filepath.Join(kernel, "profiles"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ErrUnavailable
	case err != nil:
		return fmt.Errorf("listing the node's AppArmor profiles, which takes appArmorProfile: Unconfined: %w", err)
	case strings.Contains("\n"+string(loaded), "\n"+ProfileName+" (enforce)\n"):
		return nil
	}

	parser := exec.CommandContext(ctx, filepath.Join(root, "sbin/apparmor_parser"), "--replace", "--skip-cache", "--subdomainfs", kernel)
	parser.Stdin = strings.NewReader(Profile(ABI3))
	output, err := parser.CombinedOutput()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; add Debian's package apparmor to the agent image", err)
	case err != nil:
		return fmt.Errorf("loading the AppArmor profile, which takes root with CAP_MAC_ADMIN: %w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}
