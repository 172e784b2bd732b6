package podspec_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

var _ = Describe("The pod of a run with a harness", func() {
	const codex = "harness: {name: codex, image: codex}"
	harnessOf := func(pod *corev1.Pod) corev1.Container {
		GinkgoHelper()
		i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == podspec.HarnessContainer })
		Expect(i).NotTo(Equal(-1))
		return pod.Spec.Containers[i]
	}

	DescribeTable("runs the injected toolbox in the harness's image, confined like the tools and apart from them", func(sandbox nodes.Sandbox) {
		pod := buildWith("run", sandbox, "{"+codex+", workspace: {git: {url: u}, volumes: [{claimName: c, path: d}]}}")
		harness := harnessOf(pod)
		Expect(harness).To(And(HaveField("Image", "codex"), HaveField("Env", BeEmpty()), HaveField("EnvFrom", BeEmpty())))
		Expect(harness.Command).To(Equal([]string{podlayout.InjectDir + "/gatehouse-toolbox"}))
		Expect(harness.SecurityContext).To(Equal(pod.Spec.Containers[0].SecurityContext))
		Expect(pod.Spec.InitContainers).To(ConsistOf(HaveField("Image", "image")))
		Expect(mounts(pod, podspec.HarnessContainer)).To(ConsistOf("harness-socket", "harness-egress", "harness-workspace", "harness-scratch", "harness-tmp", "inject"))
		Expect(harness.VolumeMounts).To(ContainElement(And(HaveField("Name", "inject"), HaveField("ReadOnly", true))))
		Expect(mounts(pod, podspec.AgentContainer)).To(ConsistOf("socket", "egress", "credentials", "state", "harness-socket", "harness-egress"))
		Expect(slices.Concat(mounts(pod, podspec.ToolboxContainer), mounts(pod, podspec.GitContainer))).NotTo(ContainElement(HavePrefix("harness")))
		Expect(pod.Spec.Containers[1].Env).To(ContainElement(HaveField("Name", podlayout.HarnessEnv)))
	},
		Entry(nil, nodes.BubblewrapSeccomp), Entry(nil, nodes.BubblewrapAppArmor), Entry(nil, nodes.Landlock),
	)

	It("keeps the harness's state in its own directories of the claim", func() {
		var kept []string
		for _, mount := range harnessOf(buildWith("run", bubblewrap, "{"+codex+", persistence: {}}")).VolumeMounts {
			if mount.Name == "persistent" {
				kept = append(kept, mount.SubPath)
			}
		}
		Expect(kept).To(ConsistOf("harness-workspace", "harness-scratch"))
	})

	It("needs no harness once the run is cancelled", func() {
		Expect(buildWith("run", bubblewrap, "{"+codex+", cancel: true}")).To(Equal(buildWith("run", bubblewrap, "cancel: true")))
	})

	DescribeTable("gives the harness memory of its own", func(spec, request, limit string) {
		got := harnessOf(buildWith("run", bubblewrap, spec)).Resources
		Expect([]string{got.Requests.Memory().String(), got.Limits.Memory().String()}).To(Equal([]string{request, limit}))
	},
		Entry(nil, "{"+codex+", toolbox: {resources: {limits: {memory: 32Mi}}}}", "256Mi", "2Gi"),
		Entry(nil, "harness: {name: codex, image: codex, resources: {limits: {memory: 200Mi}}}", "200Mi", "200Mi"),
	)
})
