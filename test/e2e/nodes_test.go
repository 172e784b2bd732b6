package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/doctor"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

var _ = It("The node is proved and labelled, and the doctor finds nothing wrong", Label("nodes"), Serial, func() {
	node := func() *corev1.Node { return &get[corev1.NodeList]("nodes").Items[0] }
	Eventually(node).Should(WithTransform(nodes.Read, And(
		HaveField("Seccomp.Outcome", nodes.Passed), HaveField("Landlock.Outcome", nodes.Passed),
		HaveField("With.BootID", node().Status.NodeInfo.BootID))))
	Expect(node().Labels).To(HaveKeyWithValue(v1alpha1.BubblewrapLabel, v1alpha1.NeedsSeccomp))
	Eventually(func() string {
		return kubectl("-n", systemNamespace, "get", "pods", "-l", "app.kubernetes.io/component=proof", "-o", "name")
	}).Should(BeEmpty())

	report := decode[doctor.Report](pluginPrints("doctor", "-o", "json"))
	Expect(report.Checks).To(HaveEach(HaveField("Status", doctor.OK)))
	Expect(pluginPrints("doctor")).To(ContainSubstring("bubblewrap works; Landlock works"))
})
