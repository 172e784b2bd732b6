package seccomp

import (
	"encoding/json"
	"fmt"
	"slices"

	moby "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// bubblewrapCalls are what the default profile keeps from bubblewrap. Each sandbox takes them away again.
var bubblewrapCalls = []string{"clone", "unshare", "mount", "umount2", "pivot_root"}

// Profile returns the profile for this machine's architecture, in the OCI format that containerd loads.
func Profile() ([]byte, error) {
	noCapabilities := &specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}}
	profile, err := moby.GetDefaultProfile(noCapabilities)
	if err != nil {
		return nil, fmt.Errorf("building the default seccomp profile: %w", err)
	}
	// The default allows clone only without namespace flags. Drop that rule rather than rely on how
	// a runtime merges two rules for one call.
	profile.Syscalls = slices.DeleteFunc(profile.Syscalls, func(rule specs.LinuxSyscall) bool {
		return slices.Equal(rule.Names, []string{"clone"})
	})
	profile.Syscalls = append(profile.Syscalls, specs.LinuxSyscall{Names: bubblewrapCalls, Action: specs.ActAllow})
	return json.MarshalIndent(profile, "", "  ")
}
