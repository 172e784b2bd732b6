//go:build linux

package nodes_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/opencontainers/runtime-spec/specs-go"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

func prove(sandbox nodes.Sandbox, changes ...func(*specs.Spec)) outcome {
	GinkgoHelper()
	pod := proofPod(sandbox)
	return start(pod, pod.Containers[0], changes...).wait()
}

// underVersion4 loads the shipped profile for AppArmor 4, without some rules, and has a container use it.
func underVersion4(without ...string) func(*specs.Spec) {
	const name, dir = "version-4", "/opt/apparmor-4"
	profile := strings.ReplaceAll(read(shippedProfile("4")), builder().AppArmorProfile, name)
	for _, rule := range without {
		Expect(profile).To(ContainSubstring(rule))
		profile = strings.Replace(profile, rule, "", 1)
	}
	file := GinkgoT().TempDir() + "/profile"
	write(file, profile)
	execute(dir+"/ld-linux-x86-64.so.2", "--library-path", dir, dir+"/apparmor_parser", "--replace", "--skip-cache", "--base", dir, file)
	DeferCleanup(unloadProfile, name)
	return func(spec *specs.Spec) { spec.Process.ApparmorProfile = name }
}

var _ = Describe("The proof", func() {
	DescribeTable("passes", func(sandbox nodes.Sandbox) { Expect(prove(sandbox)).To(succeed) }, node.sandboxes())

	if node.appArmor {
		It("passes under the profile for AppArmor 4", func() {
			Expect(prove(nodes.BubblewrapAppArmor, underVersion4())).To(succeed)
		})
	}
})

var _ = Describe("The proof of bubblewrap gives the remedy", func() {
	It("for a pod without the seccomp profile", func() {
		pod := proofPod(node.bubblewrap())
		pod.Containers[0].SecurityContext.SeccompProfile = nil
		Expect(start(pod, pod.Containers[0]).wait()).To(failWith("No permissions to create.*Gatehouse's seccomp profile"))
	})

	DescribeTable("for a sysctl that is 0", func(name string) {
		setSysctl(name, "0")
		Expect(prove(node.bubblewrap())).To(failWith("sysctl " + name))
	}, Entry(nil, "user.max_user_namespaces"), Entry(nil, "kernel.unprivileged_userns_clone"))

	if node.appArmor {
		It("for the runtime's AppArmor profile", func() {
			Expect(prove(nodes.BubblewrapSeccomp)).To(failWith("Failed to make / slave.*Gatehouse's AppArmor profile"))
		})
	}

	if node.usernsRule {
		It("for an AppArmor profile that denies userns", func() {
			Expect(prove(nodes.BubblewrapAppArmor, underVersion4("userns,"))).To(And(
				failWith("namespace failed: Permission denied.*AppArmor profile that grants userns"), Not(failWith("seccomp"))))
		})
	}
})

var _ = Describe("The proof of Landlock gives the remedy", func() {
	if node.noLandlock != "" {
		It("for this kernel", func() {
			Expect(prove(nodes.Landlock)).To(failWith(node.noLandlock + ".*Linux 6.12 or later and landlock in its lsm="))
		})
		return
	}

	It("for a seccomp profile from before Landlock", func() {
		Expect(prove(nodes.Landlock, func(spec *specs.Spec) {
			for i := range spec.Linux.Seccomp.Syscalls {
				rule := &spec.Linux.Seccomp.Syscalls[i]
				rule.Names = slices.DeleteFunc(rule.Names, func(name string) bool { return strings.HasPrefix(name, "landlock_") })
			}
		})).To(failWith("seccomp profile refuses Landlock.*allow its three system calls"))
	})

	It("for a ptrace_scope of 2", func() {
		setSysctl(ptraceScope, "2")
		Expect(prove(nodes.Landlock)).To(blameYama)
	})
})

const ptraceScope = "kernel.yama.ptrace_scope"

var blameYama = failWith("chmod .*: operation not permitted.*" + ptraceScope + " to 0 or 1")

// This runs last, because only a reboot undoes the setting.
var _ = Describe("With a ptrace_scope of 3", SpecPriority(-1), func() {
	if node.noLandlock == "" {
		It("the proof of Landlock gives the remedy, and that of bubblewrap passes", func() {
			write(sysctlFile(ptraceScope), "3")
			Expect(prove(nodes.Landlock)).To(blameYama)
			Expect(prove(node.bubblewrap())).To(succeed)
		})
	}
})
