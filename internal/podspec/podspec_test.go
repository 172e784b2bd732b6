package podspec_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/podspec"
)

func TestPodSpec(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Pod spec")
}

func build(name string) *corev1.Pod {
	run := &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "team", UID: "12345678-uid"},
		Spec: v1alpha1.AgentRunSpec{
			Prompt: "the prompt", Instructions: "the instructions",
			Model: v1alpha1.Model{APIKeySecretRef: &v1alpha1.SecretKeyReference{Name: "llm", Key: "apiKey"}},
		},
	}
	return podspec.Config{Image: "image"}.Build(run, 2, []byte("certificates"))
}

func mounts(pod *corev1.Pod, container string) (names []string) {
	for _, c := range pod.Spec.Containers {
		for _, mount := range c.VolumeMounts {
			if c.Name == container {
				names = append(names, mount.Name)
			}
		}
	}
	return names
}

var _ = Describe("A run's pod", func() {
	It("keeps credentials and journal apart from the workspace", func() {
		pod := build("run")
		Expect(mounts(pod, podspec.AgentContainer)).To(ConsistOf("socket", "credentials", "state"))
		Expect(mounts(pod, podspec.ToolboxContainer)).To(ConsistOf("socket", "workspace", "scratch"))
		Expect(pod.Spec.Containers).To(ContainElement(And(HaveField("Name", podspec.ToolboxContainer), HaveField("Env", BeEmpty()))))
		Expect(pod.Spec.AutomountServiceAccountToken).To(HaveValue(BeFalse()))
		Expect(pod.Spec.ShareProcessNamespace).To(BeNil())
	})

	It("carries none of the run's words", func() {
		Expect(json.Marshal(build("run"))).NotTo(Or(ContainSubstring("the prompt"), ContainSubstring("the instructions")))
	})

	It("is named from the run and the attempt, validly for any run", func() {
		Expect(build("run").Name).To(Equal("run-12345-2"))
		Expect(validation.IsDNS1123Subdomain(build(strings.Repeat("a.", 31) + "a").Name)).To(BeEmpty())
	})
})
