package nodeprofile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	moby "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// bubblewrapCalls are the system calls that bubblewrap needs and the default profile denies. Each sandbox denies them
// again for its own processes.
var bubblewrapCalls = []string{"clone", "unshare", "mount", "umount2", "pivot_root"}

// Seccomp returns the profile for this machine's architecture, in the OCI format that containerd loads.
func Seccomp() ([]byte, error) { return SeccompFor(runtime.GOARCH) }

// SeccompFor returns the profile for an architecture, by Go's name for it.
func SeccompFor(arch string) ([]byte, error) {
	profile, err := runtimeDefault(arch)
	if err != nil {
		return nil, err
	}
	// The default allows clone only without namespace flags. Drop that rule rather than rely on how
	// a runtime merges two rules for one call.
	profile.Syscalls = slices.DeleteFunc(profile.Syscalls, func(rule specs.LinuxSyscall) bool {
		return slices.Equal(rule.Names, []string{"clone"})
	})
	profile.Syscalls = append(profile.Syscalls, specs.LinuxSyscall{Names: bubblewrapCalls, Action: specs.ActAllow})
	return json.MarshalIndent(profile, "", "  ")
}

// runtimeDefault returns the default profile of a container with no capabilities. moby's library can resolve its rules
// only for the architecture that it runs on, so this function filters them itself.
func runtimeDefault(arch string) (*specs.LinuxSeccomp, error) {
	native, known := map[string]specs.Arch{"amd64": specs.ArchX86_64, "arm64": specs.ArchAARCH64}[arch]
	if !known {
		return nil, fmt.Errorf("there is no seccomp profile for %s: use nodes with amd64 or arm64", arch)
	}
	all := moby.DefaultProfile()
	profile := &specs.LinuxSeccomp{DefaultAction: all.DefaultAction, DefaultErrnoRet: all.DefaultErrnoRet}
	for _, family := range all.ArchMap {
		if family.Arch == native {
			profile.Architectures = append([]specs.Arch{native}, family.SubArches...)
		}
	}
	for _, rule := range all.Syscalls {
		only, except := cmp.Or(rule.Includes, &moby.Filter{}), cmp.Or(rule.Excludes, &moby.Filter{})
		if len(only.Caps) == 0 && (len(only.Arches) == 0 || slices.Contains(only.Arches, arch)) && !slices.Contains(except.Arches, arch) {
			profile.Syscalls = append(profile.Syscalls, rule.LinuxSyscall)
		}
	}
	return profile, nil
}
