package podspec_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

func runOf(spec string) *v1alpha1.AgentRun {
	GinkgoHelper()
	run := &v1alpha1.AgentRun{}
	Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &run.Spec)).To(Succeed())
	return run
}

var _ = DescribeTable("Every pod takes its IDs from its namespace", func(users, groups string, user, group int) {
	config := podspec.Config{}.In(&metav1.ObjectMeta{Annotations: map[string]string{
		"openshift.io/sa.scc.uid-range": users, "openshift.io/sa.scc.supplemental-groups": groups,
	}})
	run := runOf("persistence: {}")
	pods := []*corev1.Pod{config.Build(run, podspec.Attempt{}), config.Preparer(run, bubblewrap), config.Proof(metav1.ObjectMeta{}, "node", bubblewrap)}
	Expect(pods).To(HaveEach(HaveField("Spec.SecurityContext", And(
		HaveField("RunAsUser", HaveValue(BeEquivalentTo(user))), HaveField("RunAsGroup", HaveValue(BeEquivalentTo(group)))))))
	Expect(pods[:2]).To(HaveEach(HaveField("Spec.SecurityContext.FSGroup", HaveValue(BeEquivalentTo(group)))))
},
	Entry("with no ranges", "", "", 65532, 65532),
	Entry("with a start and a size", "1000680000/10000", "1000690000/10000", 1000680000, 1000690000),
	Entry("with a start and an end, and several ranges of groups", "2000-2999", "5000-5999,7000/10", 2000, 5000),
	Entry("with only users", "2000/10", "", 2000, 2000),
	Entry("with a range that starts at root", "0/1000", "0/1000", 1, 1),
	Entry("with text that is no range", "-5/10", "any", 65532, 65532),
	Entry("with an ID that Kubernetes refuses", "4294967296/10", "", 65532, 65532),
)

var _ = Describe("A run's pod", func() {
	DescribeTable("keeps the request of storage at its limit only if the defaults do", func(defaultRequest, resources, request, limit string) {
		var config podspec.Config
		defaults := "{requests: {ephemeral-storage: " + defaultRequest + "}, limits: {ephemeral-storage: 8Gi}}"
		Expect(yaml.UnmarshalStrict([]byte(defaults), &config.ToolboxResources)).To(Succeed())
		got := config.Build(runOf("toolbox: {resources: "+resources+"}"), podspec.Attempt{}).Spec.Containers[0].Resources
		Expect([]string{got.Requests.StorageEphemeral().String(), got.Limits.StorageEphemeral().String()}).To(Equal([]string{request, limit}))
	},
		Entry(nil, "8Gi", "{limits: {ephemeral-storage: 9Gi}}", "9Gi", "9Gi"),
		Entry(nil, "8Gi", "{requests: {ephemeral-storage: 2Gi}}", "2Gi", "2Gi"),
		Entry(nil, "8Gi", "{requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 4Gi}}", "4Gi", "4Gi"),
		Entry(nil, "8Gi", "{limits: {memory: 4Gi}}", "8Gi", "8Gi"),
		Entry(nil, "0", "{limits: {ephemeral-storage: 9Gi}}", "0", "9Gi"),
		Entry(nil, "0", "{requests: {ephemeral-storage: 2Gi}}", "2Gi", "8Gi"),
	)

	It("tells the toolbox its limit of storage, unless it works on a claim", func() {
		const limited = "toolbox: {resources: {limits: {ephemeral-storage: 1Gi}}}"
		toolbox := podspec.Config{}.Build(runOf(limited), podspec.Attempt{}).Spec.Containers[0]
		Expect(toolbox.Args).To(ContainElement("-storage-limit=1073741824"))

		toolbox = podspec.Config{}.Build(runOf(limited+", persistence: {}"), podspec.Attempt{}).Spec.Containers[0]
		Expect(toolbox.Args).NotTo(ContainElement(HavePrefix("-storage-limit")))
	})

	It("names its own pull Secrets and then the installation's, each once", func() {
		config := podspec.Config{PullSecrets: []corev1.LocalObjectReference{{Name: "both"}, {Name: "installed"}}}
		pod := config.Build(runOf("pod: {imagePullSecrets: [{name: own}, {name: both}]}"), podspec.Attempt{})
		Expect(pod.Spec.ImagePullSecrets).To(Equal([]corev1.LocalObjectReference{{Name: "own"}, {Name: "both"}, {Name: "installed"}}))
	})

	DescribeTable("goes by the nodes' proofs only if there are any", func(landlockOnly bool) {
		pod := podspec.Config{LandlockOnly: landlockOnly}.Build(runOf(""), podspec.Attempt{Sandbox: nodes.Landlock})
		Expect([]bool{pod.Spec.Affinity != nil, podspec.OnUnprovedNode(pod, &corev1.Node{})}).To(HaveEach(!landlockOnly))
	},
		Entry("by default", false),
		Entry("with only Landlock", true),
	)
})
