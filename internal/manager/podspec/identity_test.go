package podspec_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// audiences returns those of the tokens that a container mounts.
func audiences(pod *corev1.Pod, container string) (all []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Projected == nil || !slices.Contains(mounts(pod, container), volume.Name) {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if token := source.ServiceAccountToken; token != nil {
				all = append(all, token.Audience)
			}
		}
	}
	return all
}

var _ = Describe("A pod's identity", func() {
	const everyContainer = "workspace: {git: {url: u}}, toolbox: {image: other}"

	It("is the namespace's default, with no token for a cloud, unless a model names one", func() {
		pod := build("run")
		Expect(pod.Spec.ServiceAccountName).To(BeEmpty())
		Expect(audiences(pod, podspec.AgentContainer)).To(ConsistOf(gatewayrpc.Audience))
	})

	It("gives the agent alone one token for each cloud", func() {
		pod := buildWith("run", bubblewrap, `{`+everyContainer+`, fallbackModels: [{identity: {serviceAccountName: models, aws: {}}},
			{identity: {serviceAccountName: models, azure: {}}}, {identity: {serviceAccountName: models, aws: {}}}]}`)
		Expect(pod.Spec.ServiceAccountName).To(Equal("models"))
		Expect(pod.Spec.AutomountServiceAccountToken).To(HaveValue(BeFalse()))
		Expect(audiences(pod, podspec.AgentContainer)).To(ConsistOf(gatewayrpc.Audience, "sts.amazonaws.com", "api://AzureADTokenExchange"))
		Expect(audiences(pod, podspec.ToolboxContainer)).To(BeEmpty())
		Expect(audiences(pod, podspec.GitContainer)).To(BeEmpty())
	})

	It("is not injected into any container by a cloud's webhook, whatever the run says", func() {
		pod := buildWith("run", bubblewrap, `{`+everyContainer+`,
			harness: {name: codex, image: codex}, pod: {labels: {azure.workload.identity/use: "true"}, annotations: {eks.amazonaws.com/skip-containers: ""}}}`)
		var names []string
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			names = append(names, container.Name)
		}
		Expect(strings.Split(pod.Annotations["eks.amazonaws.com/skip-containers"], ",")).To(ConsistOf(names))
		Expect(strings.Split(pod.Annotations["azure.workload.identity/skip-containers"], ";")).To(ConsistOf(names))
		Expect(pod.Labels).To(HaveKeyWithValue("azure.workload.identity/use", "false"))
	})
})
