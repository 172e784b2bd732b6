package doctor_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/plugin/doctor"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

var _ = Describe("The doctor, on a platform that needs settings,", func() {
	const equalStorage = `-toolbox-resources={"requests":{"ephemeral-storage":"8Gi"},"limits":{"ephemeral-storage":"8Gi"}}`
	var c *cluster
	BeforeEach(func() { c = healthyCluster() })

	openShift := func() { c.nodes[0].Labels["node.openshift.io/os_id"] = "rhcos" }
	autopilot := func(kernels ...string) func() {
		return func() {
			c.nodes = make([]corev1.Node, len(kernels))
			for i, kernel := range kernels {
				c.nodes[i].Name, c.nodes[i].Status.NodeInfo = "gk3-pool", corev1.NodeSystemInfo{KubeletVersion: "v1.34.1-gke.1", KernelVersion: kernel}
			}
		}
	}
	bottlerocket := func(bubblewrap nodes.Outcome) func() {
		return func() {
			c.nodes[0] = node(bubblewrap)
			c.nodes[0].Status.NodeInfo.OSImage = "Bottlerocket OS 1.42.0 (aws-k8s-1.33)"
		}
	}

	DescribeTable("reports", func(ctx context.Context, name string, status doctor.Status, says string, platform func(), args ...string) {
		c.managers[0] = manager(args...)
		platform()
		report := c.examine(ctx)
		Expect(report.Checks).To(ContainElement(And(HaveField("Name", name), HaveField("Status", status),
			WithTransform(func(check doctor.Check) string { return check.Message + " " + check.Remedy }, ContainSubstring(says)))))
		Expect(report.Healthy).To(Equal(status != doctor.Failed))
	},
		Entry("OpenShift without its values", "platform", doctor.Failed, "platforms/openshift.yaml", openShift),
		Entry("OpenShift with them", "platform", doctor.OK, "OpenShift", openShift, "-scc=gatehouse-runs"),
		Entry("Autopilot without its values", "platform", doctor.Failed, "platforms/gke-autopilot.yaml", autopilot("6.12.55+")),
		Entry("Autopilot after a failed install", "platform", doctor.Failed, "--platform gke-autopilot", func() {
			autopilot("6.12.55+")()
			c.managers = nil
		}),
		Entry("Autopilot with storage that it would cut", "platform", doctor.Failed, "cuts to the request", autopilot("6.12.55+"),
			"-landlock-only", `-toolbox-resources={"limits":{"ephemeral-storage":"8Gi"}}`),
		Entry("Autopilot with its values", "platform", doctor.OK, "Autopilot", autopilot("6.12.55+"), "-landlock-only", equalStorage),
		Entry("some kernels too old for Landlock", "sandboxes", doctor.Warning, "1 have Linux 6.12", autopilot("6.6.94+", "7.0.1"), "-landlock-only", equalStorage),
		Entry("all kernels too old for Landlock", "sandboxes", doctor.Failed, "0 have Linux 6.12", autopilot("6.6.94+"), "-landlock-only", equalStorage),
		Entry("Bottlerocket without its sysctl", "platform", doctor.Warning, "[settings.kernel.sysctl]", bottlerocket(nodes.Failed)),
		Entry("Bottlerocket with it", "platform", doctor.OK, "Bottlerocket", bottlerocket(nodes.Passed)),
	)
})
