//go:build linux

package nodes_test

import (
	"path"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
)

const appArmorFS = "/sys/kernel/security/apparmor"

// installSeccompProfile runs the node installer until it has written the profile that run pods name.
func installSeccompProfile() {
	pod := installerPod("node-installer")
	installer := start(pod, pod.Containers[0])
	Eventually(func(g Gomega) {
		if installer.ExitCode() != -1 {
			StopTrying("the installer ended: " + installer.wait().Output).Now()
		}
		g.Expect(path.Join(seccompDir, builder().SeccompProfile)).To(BeARegularFile())
	}).Should(Succeed())
	installer.Terminate()
	Expect(installer.wait()).To(succeed)
}

// runAppArmorInstaller runs the init container of the chart's DaemonSet.
func runAppArmorInstaller(changes ...func(*corev1.PodSpec)) outcome {
	pod := installerPod("apparmor-installer")
	for _, change := range changes {
		change(pod)
	}
	return start(pod, pod.InitContainers[0]).wait()
}

func loadedProfiles() string { return read(appArmorFS + "/profiles") }

// includeOurs matches a list of profiles in which the one that run pods name is enforced.
func includeOurs() types.GomegaMatcher {
	return MatchRegexp(`(?m)^%s \(enforce\)$`, builder().AppArmorProfile)
}

func unloadProfile(name string) { write(appArmorFS+"/.remove", name) }

// withoutOurProfile unloads the profile, and has it loaded again when the spec ends.
func withoutOurProfile() {
	unloadProfile(builder().AppArmorProfile)
	DeferCleanup(func() { execute("apparmor_parser", "--replace", "--skip-cache", shippedProfile("3")) })
}

func shippedProfile(version string) string {
	return path.Join("profiles/apparmor-"+version, builder().AppArmorProfile)
}

var _ = Describe("The AppArmor installer", func() {
	doNothing := And(succeed, HaveField("Output", ContainSubstring("nothing was loaded")))

	if !node.appArmor {
		It("does nothing on a node without AppArmor", func() {
			Expect(appArmorFS).NotTo(BeAnExistingFile())
			Expect(runAppArmorInstaller()).To(doNothing)
		})
		return
	}

	It("loads the profile, and can run again", func() {
		withoutOurProfile()
		Expect(runAppArmorInstaller()).To(succeed)
		Expect(loadedProfiles()).To(includeOurs())
		Expect(runAppArmorInstaller()).To(succeed)
	})

	It("does nothing where the node does not mount securityfs, as in kind", func() {
		withoutOurProfile()
		empty := GinkgoT().TempDir()
		Expect(runAppArmorInstaller(func(pod *corev1.PodSpec) { pod.Volumes[0].HostPath.Path = empty })).To(doNothing)
		Expect(loadedProfiles()).NotTo(includeOurs())
	})

	DescribeTable("needs each privilege that it has, and names the one that it lacks", func(want string, remove func(*corev1.SecurityContext)) {
		withoutOurProfile()
		Expect(runAppArmorInstaller(func(pod *corev1.PodSpec) { remove(pod.InitContainers[0].SecurityContext) })).To(failWith(want))
		Expect(loadedProfiles()).NotTo(includeOurs())
	},
		Entry("the capability", "CAP_MAC_ADMIN", func(c *corev1.SecurityContext) { c.Capabilities.Add = nil }),
		Entry("root", "takes root", func(c *corev1.SecurityContext) { c.RunAsUser = new(int64(65532)) }),
		Entry("being unconfined", "Unconfined", func(c *corev1.SecurityContext) { c.AppArmorProfile = nil }),
	)
})
