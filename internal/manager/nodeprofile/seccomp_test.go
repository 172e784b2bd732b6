//go:build linux

package nodeprofile_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	moby "github.com/moby/profiles/seccomp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/opencontainers/runtime-spec/specs-go"

	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
)

func TestNodeProfile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Node profiles")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

var _ = DescribeTable("The seccomp profile",
	func(want specs.LinuxSeccompAction, calls ...string) {
		var profile specs.LinuxSeccomp
		decoder := json.NewDecoder(bytes.NewReader(must(nodeprofile.Seccomp())))
		// A runtime would ignore the conditions of Docker's format, and so allow what they guard.
		decoder.DisallowUnknownFields()
		Expect(decoder.Decode(&profile)).To(Succeed())
		for _, call := range calls {
			action := profile.DefaultAction
			for _, rule := range profile.Syscalls {
				if slices.Contains(rule.Names, call) {
					Expect(rule.Args).To(BeEmpty(), call)
					action = rule.Action
				}
			}
			Expect(action).To(Equal(want), call)
		}
	},
	Entry("allows what bubblewrap needs", specs.ActAllow, "clone", "unshare", "mount", "umount2", "pivot_root"),
	Entry("allows what the toolbox needs", specs.ActAllow, "openat2", "memfd_create", "pidfd_open", "pidfd_send_signal", "waitid", "seccomp", "prctl"),
	Entry("refuses what takes a capability", specs.ActErrno, "setns", "clone3", "bpf", "chroot", "fsopen", "open_by_handle_at", "init_module", "reboot"),
	Entry("refuses what no container gets", specs.ActErrno, "keyctl", "io_uring_setup", "userfaultfd", "kexec_load"),
)

var _ = It("The seccomp profile differs from the library's own default only by bubblewrap's calls", func() {
	var ours specs.LinuxSeccomp
	Expect(json.Unmarshal(must(nodeprofile.Seccomp()), &ours)).To(Succeed())
	ours.Syscalls = ours.Syscalls[:len(ours.Syscalls)-1]
	theirs := must(moby.GetDefaultProfile(&specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}}))
	theirs.Syscalls = slices.DeleteFunc(theirs.Syscalls, func(rule specs.LinuxSyscall) bool { return slices.Equal(rule.Names, []string{"clone"}) })
	Expect(json.Marshal(ours)).To(MatchJSON(must(json.Marshal(theirs))))
})

var _ = DescribeTable("The seccomp profile of an architecture",
	func(arch string, native specs.Arch, own, foreign string) {
		var profile specs.LinuxSeccomp
		Expect(json.Unmarshal(must(nodeprofile.SeccompFor(arch)), &profile)).To(Succeed())
		var allowed []string
		for _, rule := range profile.Syscalls {
			if rule.Action == specs.ActAllow && len(rule.Args) == 0 {
				allowed = append(allowed, rule.Names...)
			}
		}
		Expect(profile.Architectures[0]).To(Equal(native))
		Expect(allowed).To(ContainElements(own, "clone", "unshare", "mount", "umount2", "pivot_root", "openat2", "landlock_restrict_self"))
		Expect(allowed).NotTo(ContainElement(BeElementOf(foreign, "setns", "clone3", "bpf")))
	},
	Entry("amd64", "amd64", specs.ArchX86_64, "arch_prctl", "set_tls"),
	Entry("arm64", "arm64", specs.ArchAARCH64, "set_tls", "arch_prctl"),
)

var _ = It("There is no profile for an architecture that the sandbox does not run on", func() {
	Expect(nodeprofile.SeccompFor("s390x")).Error().To(MatchError(ContainSubstring("use nodes with amd64 or arm64")))
})

var _ = Describe("InstallSeccomp", func() {
	var dir, name string
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		name = filepath.Join(dir, nodeprofile.SeccompPath)
		Expect(nodeprofile.InstallSeccomp(dir)).To(Succeed())
	})

	It("writes the profile and nothing else", func() {
		Expect(os.ReadFile(name)).To(Equal(must(nodeprofile.Seccomp())))
		Expect(must(os.Stat(name)).Mode()).To(BeEquivalentTo(0o644))
		Expect(os.ReadDir(filepath.Dir(name))).To(HaveLen(1))
	})

	It("leaves a current profile alone", func() {
		before := must(os.Stat(name))
		Expect(nodeprofile.InstallSeccomp(dir)).To(Succeed())
		Expect(os.SameFile(before, must(os.Stat(name)))).To(BeTrue())
	})

	It("replaces a damaged one", func() {
		Expect(os.WriteFile(name, []byte("{"), 0o644)).To(Succeed())
		Expect(nodeprofile.InstallSeccomp(dir)).To(Succeed())
		Expect(os.ReadFile(name)).To(Equal(must(nodeprofile.Seccomp())))
	})

	It("names a directory that it cannot use", func() {
		Expect(nodeprofile.InstallSeccomp(name)).To(MatchError(ContainSubstring("installing the seccomp profile in " + name)))
	})
})
