package chart_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// test/nodes runs this DaemonSet's containers on kernels with AppArmor.
var _ = Describe("The AppArmor installer", func() {
	const key = "DaemonSet/gatehouse-apparmor"

	It("goes by default to the nodes that may need it, and is privileged only while it starts", func() {
		rendered := objects(output(helm, "template", "gatehouse", chart, "--set", "nodeInstaller.nodeSelector.pool=agents"))
		Expect(rendered).To(HaveKey(key))
		var installer appsv1.DaemonSet
		Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(rendered[key].Object, &installer)).To(Succeed())
		pod := installer.Spec.Template.Spec

		Expect(pod.NodeSelector).To(Equal(map[string]string{corev1.LabelOSStable: "linux", "pool": "agents"}))
		Expect(pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms).To(ConsistOf(HaveField("MatchExpressions",
			ConsistOf(corev1.NodeSelectorRequirement{Key: v1alpha1.BubblewrapLabel, Operator: corev1.NodeSelectorOpNotIn, Values: []string{v1alpha1.NeedsSeccomp}}))))
		Expect(pod.AutomountServiceAccountToken).To(HaveValue(BeFalse()))
		Expect(pod.Volumes).To(ConsistOf(HaveField("HostPath", &corev1.HostPathVolumeSource{Path: "/sys/kernel/security", Type: new(corev1.HostPathDirectory)})))
		Expect(pod.InitContainers).To(ConsistOf(And(
			HaveField("RestartPolicy", BeNil()),
			HaveField("SecurityContext.Capabilities", &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"MAC_ADMIN"}}),
		)))
		Expect(pod.Containers).To(ConsistOf(And(
			HaveField("VolumeMounts", BeEmpty()),
			HaveField("SecurityContext.Capabilities", &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}),
			HaveField("SecurityContext.RunAsNonRoot", HaveValue(BeTrue())),
			HaveField("SecurityContext.AppArmorProfile", BeNil()), // A node without AppArmor would refuse even RuntimeDefault.
		)))
	})

	DescribeTable("is left out", func(flag string) {
		Expect(objects(output(helm, "template", "gatehouse", chart, flag))).NotTo(HaveKey(key))
	},
		Entry("on request", "--set=nodeInstaller.appArmor.enabled=false"),
		Entry("on OpenShift", "--api-versions=security.openshift.io/v1"),
	)
})
