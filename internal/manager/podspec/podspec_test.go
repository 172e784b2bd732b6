package podspec_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

func TestPodSpec(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Pod spec")
}

const bubblewrap = nodes.BubblewrapSeccomp

func build(name string) *corev1.Pod { return buildWith(name, bubblewrap, "{}") }

// buildWith takes more of the run's spec, as YAML.
func buildWith(name string, sandbox nodes.Sandbox, spec string) *corev1.Pod {
	GinkgoHelper()
	run := &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "team", UID: "12345678-uid"},
		Spec: v1alpha1.AgentRunSpec{
			Prompt: "the prompt", Instructions: "the instructions",
			Model: v1alpha1.Model{APIKeySecretRef: &v1alpha1.SecretKeyReference{Name: "llm", Key: "apiKey"}},
		},
	}
	Expect(yaml.UnmarshalStrict([]byte(spec), &run.Spec)).To(Succeed())
	defaults := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{"memory": resource.MustParse("64Mi")}, Limits: corev1.ResourceList{"memory": resource.MustParse("2Gi")},
	}
	return podspec.Config{Image: "image", ToolboxResources: defaults}.Build(run, podspec.Attempt{Number: 2, Sandbox: sandbox, Credentials: []v1alpha1.SecretKeyReference{{Name: "git", Key: "token"}}})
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
	It("waits for no Secret or ConfigMap once the run is cancelled, and gets only its store's keys", func() {
		pod := buildWith("run", bubblewrap, `{cancel: true, outputs: {s3: {secretRef: {name: store}}},
  workspace: {git: {url: u, secretRef: {name: git}}, configMaps: [{name: files}]}}`)
		Expect(pod.Spec.Volumes).To(HaveEach(HaveField("ConfigMap", BeNil())))
		for _, c := range pod.Spec.Containers {
			Expect(c.EnvFrom).To(BeEmpty())
			Expect(c.Env).NotTo(ContainElement(HaveField("ValueFrom", Not(BeNil()))))
		}
		var secrets []corev1.SecretProjection
		for _, source := range pod.Spec.Volumes[0].Projected.Sources {
			if source.Secret != nil {
				secrets = append(secrets, *source.Secret)
			}
		}
		Expect(secrets).To(HaveEach(And(HaveField("Name", "store"), HaveField("Optional", HaveValue(BeTrue())))))
	})

	It("keeps credentials and journal apart from the workspace", func() {
		pod := build("run")
		Expect(mounts(pod, podspec.AgentContainer)).To(ConsistOf("socket", "egress", "credentials", "state"))
		Expect(mounts(pod, podspec.ToolboxContainer)).To(ConsistOf("socket", "egress", "workspace", "scratch"))
		Expect(pod.Spec.Containers).To(ContainElement(And(HaveField("Name", podspec.ToolboxContainer), HaveField("Env", BeEmpty()))))
		Expect(pod.Spec.AutomountServiceAccountToken).To(HaveValue(BeFalse()))
		Expect(pod.Spec.ShareProcessNamespace).To(BeNil())
	})

	It("gives git the workspace and nothing else of the tools', and tools nothing of git's", func() {
		pod := buildWith("run", bubblewrap, "{workspace: {git: {url: u, secretRef: {name: git}}, volumes: [{claimName: c, path: d}]}, toolbox: {image: other}}")
		Expect(mounts(pod, podspec.GitContainer)).To(ConsistOf("socket", "egress", "workspace", "git-scratch", "git"))
		Expect(mounts(pod, podspec.ToolboxContainer)).NotTo(ContainElement(HavePrefix("git")))
		Expect(pod.Spec.Containers[2]).To(And(HaveField("Image", "image"), HaveField("Env", BeEmpty()), HaveField("EnvFrom", BeEmpty())))
	})

	It("waits for the forge's Secret, and gives it to the agent alone", func() {
		pod := buildWith("run", bubblewrap, "{workspace: {git: {url: u}}, outputs: {pullRequest: {forge: github, secretRef: {name: forge}}}}")
		Expect(pod.Spec.Containers[1]).To(And(HaveField("Name", podspec.AgentContainer), HaveField("EnvFrom", ContainElement(HaveField("SecretRef.Name", "forge")))))
		Expect(json.Marshal(pod.Spec.Volumes[0])).To(And(ContainSubstring("forge/token"), ContainSubstring("forge/privateKey")))
		Expect(json.Marshal(slices.Delete(pod.Spec.Containers, 1, 2))).NotTo(Or(ContainSubstring("forge"), ContainSubstring(pod.Spec.Volumes[0].Name)))
	})

	It("names each claim once", func() {
		pod := buildWith("run", bubblewrap, "workspace: {volumes: [{claimName: c, path: a, readOnly: true}, {claimName: c, path: b}]}")
		claims := slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil })
		Expect(claims).To(ConsistOf(HaveField("PersistentVolumeClaim.ReadOnly", false)))
	})

	It("holds none of the run's text", func() {
		Expect(json.Marshal(build("run"))).NotTo(Or(ContainSubstring("the prompt"), ContainSubstring("the instructions")))
	})

	DescribeTable("requires no label that a new node would lack, and names the profiles of its sandbox", func(sandbox nodes.Sandbox, seccomp, appArmor bool) {
		pod := buildWith("run", sandbox, "pod: {nodeSelector: {pool: a}}")
		Expect(pod.Spec.NodeSelector).To(Equal(map[string]string{corev1.LabelOSStable: "linux", "pool": "a"}))
		Expect(pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms).To(ConsistOf(HaveField("MatchExpressions",
			ConsistOf(corev1.NodeSelectorRequirement{Key: "gatehouse.dev/no-" + string(sandbox), Operator: corev1.NodeSelectorOpDoesNotExist}))))
		Expect(podspec.SandboxOf(pod)).To(Equal(sandbox))
		security := pod.Spec.Containers[0].SecurityContext
		Expect([]bool{security.SeccompProfile != nil, security.AppArmorProfile != nil}).To(Equal([]bool{seccomp, appArmor}))
	},
		Entry(nil, nodes.BubblewrapSeccomp, true, false),
		Entry(nil, nodes.BubblewrapAppArmor, true, true),
		Entry(nil, nodes.Landlock, false, false),
	)

	It("has an init container only for another image, and never runs the agent in that", func() {
		Expect(build("run").Spec.InitContainers).To(BeEmpty())
		pod := buildWith("run", bubblewrap, "toolbox: {image: other, env: [{name: LD_PRELOAD, value: x}]}")
		Expect(pod.Spec.InitContainers).To(ConsistOf(HaveField("Image", "image")))
		Expect(pod.Spec.Containers).To(HaveExactElements(And(HaveField("Image", "other"), HaveField("Env", BeEmpty())), HaveField("Image", "image")))
	})

	DescribeTable("adjusts a default resource that conflicts with a chosen one", func(resources, request, limit string) {
		got := buildWith("run", bubblewrap, "toolbox: {resources: "+resources+"}").Spec.Containers[0].Resources
		Expect([]string{got.Requests.Memory().String(), got.Limits.Memory().String()}).To(Equal([]string{request, limit}))
	},
		Entry(nil, "{limits: {memory: 32Mi}}", "32Mi", "32Mi"),
		Entry(nil, "{requests: {memory: 4Gi}}", "4Gi", "4Gi"),
		Entry(nil, "{requests: {cpu: 1}}", "64Mi", "2Gi"),
	)

	It("is named from the run and the attempt, validly for any run", func() {
		Expect(build("run").Name).To(Equal("run-12345-2"))
		Expect(validation.IsDNS1123Subdomain(build(strings.Repeat("a.", 31) + "a").Name)).To(BeEmpty())
	})
})
