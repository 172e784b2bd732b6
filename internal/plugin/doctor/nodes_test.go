package doctor_test

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/plugin/doctor"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

var _ = Describe("The doctor, about nodes,", func() {
	var c *cluster
	BeforeEach(func() { c = healthyCluster() })
	record := func(record nodes.Record) {
		encoded, err := json.Marshal(record)
		Expect(err).NotTo(HaveOccurred())
		c.nodes[0].Annotations[nodes.Annotation] = string(encoded)
	}
	check := func(ctx context.Context, name string) (found doctor.Check) {
		Expect(c.examine(ctx).Checks).To(ContainElement(HaveField("Name", name), &found))
		return found
	}
	fails := func(message string) nodes.Proof {
		return nodes.Proof{Outcome: nodes.Failed, Cause: nodes.NotConfined, Message: "bwrap: " + message}
	}
	noMounts := fails("Failed to make / slave: Permission denied")
	noProfile := nodes.Proof{Outcome: nodes.Failed, Cause: nodes.ProfileMissing}
	noAppArmor := nodes.Proof{Outcome: nodes.Failed, Cause: nodes.NoAppArmor}

	It("finds nothing wrong with a node that needs the AppArmor profile and is too old for Landlock", func(ctx context.Context) {
		record(nodes.Record{Seccomp: noMounts, AppArmor: nodes.Proof{Outcome: nodes.Passed}, Landlock: nodes.Proof{Outcome: nodes.Failed, Message: "ABI 2"}})
		Expect(c.examine(ctx).Checks).To(HaveEach(HaveField("Status", doctor.OK)))
		Expect(check(ctx, "node n").Message).To(Equal("bubblewrap works; Landlock failed: ABI 2"))
	})

	It("accepts that the AppArmor installer has no pods, but not that the other has none", func(ctx context.Context) {
		c.installer.Status = appsv1.DaemonSetStatus{}
		Expect(check(ctx, "installer").Status).To(Equal(doctor.Warning))
		c.installer.Spec.Template.Labels = map[string]string{"app.kubernetes.io/component": "apparmor-installer"}
		Expect(check(ctx, "installer").Status).To(Equal(doctor.OK))
	})

	DescribeTable("names the remedy", func(ctx context.Context, installs bool, first, second nodes.Proof, remedy string) {
		record(nodes.Record{With: nodes.Basis{InstallsAppArmor: installs}, Seccomp: first, AppArmor: second})
		Expect(check(ctx, "node n").Remedy).To(ContainSubstring(remedy))
	},
		Entry("with the installer off", false, noMounts, noProfile, "appArmor.enabled=true"),
		Entry("with an installer that has not come", true, noMounts, noProfile, "nodeInstaller.nodeSelector"),
		Entry("for a profile that denies userns", true, noMounts, fails("Creating new namespace failed: Permission denied"), "grants userns. The profile that is loaded"),
		Entry("for the failure under the profile, not the one without", true, noMounts, fails("No space left on device"), "user.max_user_namespaces"),
		Entry("for kind on Ubuntu 24.04", true, fails("setting up uid map: Permission denied"), noAppArmor, "apparmor_restrict_unprivileged_userns=0"),
		Entry("for refused mounts without AppArmor", true, noMounts, noAppArmor, "SELinux"),
	)

	DescribeTable("knows when runs fall back to Landlock, beside an unproved node that is", func(ctx context.Context, spec corev1.NodeSpec, want doctor.Status) {
		c.nodes = []corev1.Node{node(nodes.Failed), node(nodes.Pending)}
		c.nodes[1].Spec = spec
		Expect(check(ctx, "sandboxes").Status).To(Equal(want))
	},
		Entry("available", corev1.NodeSpec{}, doctor.Failed),
		Entry("cordoned", corev1.NodeSpec{Unschedulable: true}, doctor.Warning),
		Entry("tainted", corev1.NodeSpec{Taints: []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}}, doctor.Warning),
	)
})
