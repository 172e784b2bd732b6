package manager_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// What a kubelet would write of a proof's pod.
const (
	passes     = `{phase: Succeeded, containerStatuses: [{name: toolbox, state: {terminated: {exitCode: 0}}}]}`
	noAppArmor = `{phase: Failed, reason: AppArmor, message: "Cannot enforce AppArmor: AppArmor is not enabled on the host"}`
)

func failsWith(message string) string {
	return fmt.Sprintf(`{phase: Failed, containerStatuses: [{name: toolbox, state: {terminated: {exitCode: 1, message: %q}}}]}`, message)
}

func waitsWith(reason, message string) string {
	return fmt.Sprintf(`{containerStatuses: [{name: toolbox, state: {waiting: {reason: %s, message: %q}}}]}`, reason, message)
}

// testNode is a ready node whose kubelet the spec plays.
type testNode struct{ *corev1.Node }

func addNode(name, os string) testNode {
	GinkgoHelper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: "default"}}
	Expect(client.IgnoreAlreadyExists(admin.Create(ctx, account))).To(Succeed())
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: namespace + "-" + name, Labels: map[string]string{corev1.LabelOSStable: os}, Annotations: map[string]string{"other": "kept"},
	}}
	node.Status.NodeInfo.BootID = "first"
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	Expect(admin.Create(ctx, node)).To(Succeed())
	DeferCleanup(func() {
		Expect(admin.Delete(ctx, node)).To(Succeed())
		Eventually(testNode{node}.proofs).Should(BeEmpty())
	})
	return testNode{node}
}

func (n testNode) proofs() []corev1.Pod {
	var pods corev1.PodList
	Expect(admin.List(ctx, &pods, client.InNamespace(systemNamespace), client.MatchingFields{"spec.nodeName": n.Name})).To(Succeed())
	return pods.Items
}

// answer gives a status to the next pod that needs these profiles, where "" is Landlock's.
func (n testNode) answer(needs, status string) {
	GinkgoHelper()
	var pod corev1.Pod
	Eventually(func() bool {
		pods := n.proofs()
		i := slices.IndexFunc(pods, func(p corev1.Pod) bool { return needsOf(&p) == needs && len(p.Status.ContainerStatuses) == 0 })
		if i >= 0 {
			pod = pods[i]
		}
		return i >= 0
	}).Should(BeTrue())
	Expect(patchStatus(&pod, status)).To(Succeed())
	Eventually(n.proofs).ShouldNot(ContainElement(HaveField("Name", pod.Name)))
}

func needsOf(pod *corev1.Pod) string {
	switch security := pod.Spec.Containers[0].SecurityContext; {
	case security.AppArmorProfile != nil:
		return v1alpha1.NeedsAppArmor
	case security.SeccompProfile != nil:
		return v1alpha1.NeedsSeccomp
	default:
		return ""
	}
}

func (n testNode) label() string        { return fetch(n.Node).Labels[v1alpha1.BubblewrapLabel] }
func (n testNode) record() nodes.Record { return nodes.Read(fetch(n.Node)) }

// avoidedBy returns the sandboxes whose pods keep off the node.
func (n testNode) avoidedBy() []nodes.Sandbox {
	return slices.DeleteFunc(slices.Clone(nodes.Sandboxes), func(s nodes.Sandbox) bool { return !s.Avoids(fetch(n.Node)) })
}

var _ = Describe("A node's proof", func() {
	It("labels the node, leaves no pod, and is made again after a boot", func() {
		windows, node := addNode("w", "windows"), addNode("a", "linux")
		node.answer(v1alpha1.NeedsSeccomp, passes)
		node.answer("", passes)
		Expect(node.label()).To(Equal(v1alpha1.NeedsSeccomp))
		Expect(node.record()).To(And(HaveField("Landlock.Outcome", nodes.Passed), HaveField("With.Image", "agent:test")))
		Expect(fetch(node.Node).Annotations).To(HaveKeyWithValue("other", "kept"))
		Expect(node.proofs()).To(BeEmpty())
		Expect(windows.record()).To(BeZero())
		expectDebugLine("node", `"sandbox":"landlock"`, `"outcome":"Passed"`)

		Expect(patchStatus(node.Node, "{nodeInfo: {bootID: second}}")).To(Succeed())
		node.answer(v1alpha1.NeedsSeccomp, failsWith("bwrap: No space left on device"))
		Expect(node.label()).To(BeEmpty())
		Expect(node.avoidedBy()).To(ConsistOf(nodes.BubblewrapSeccomp))
		node.answer(v1alpha1.NeedsAppArmor, noAppArmor)
		Expect(node.avoidedBy()).To(ConsistOf(nodes.BubblewrapSeccomp, nodes.BubblewrapAppArmor))

		By("trying again after a while")
		record := node.record()
		record.Seccomp.Time = record.Seccomp.Time.Add(-8 * time.Second) // skips most of the 10 s back-off
		Expect(patch(admin, node.Node, fmt.Sprintf("metadata: {annotations: {%s: %q}}", nodes.Annotation, jsonText(record)))).To(Succeed())
		node.answer(v1alpha1.NeedsSeccomp, passes)
		Expect(node.label()).To(Equal(v1alpha1.NeedsSeccomp))
		Expect(node.avoidedBy()).To(ConsistOf(nodes.BubblewrapAppArmor))
	})

	It("turns to the AppArmor profile where seccomp is not enough", func() {
		node := addNode("a", "linux")
		node.answer(v1alpha1.NeedsSeccomp, failsWith("bwrap: Failed to make / slave"))
		node.answer(v1alpha1.NeedsAppArmor, passes)
		node.answer("", failsWith("the kernel has Landlock ABI 2"))
		Expect(node.label()).To(Equal(v1alpha1.NeedsAppArmor))
		Expect(node.avoidedBy()).To(ConsistOf(nodes.BubblewrapSeccomp, nodes.Landlock))
	})

	It("stays pending, with the cause, while its image cannot be pulled or its pod cannot be made", func() {
		node := addNode("a", "linux")
		node.answer(v1alpha1.NeedsSeccomp, waitsWith("ErrImagePull", "not found"))
		Expect(node.record().Bubblewrap()).To(And(HaveField("Outcome", nodes.Pending), HaveField("Message", ContainSubstring("cannot be pulled"))))

		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: "none"}}
		Expect(admin.Create(ctx, quota)).To(Succeed())
		DeferCleanup(func() { Expect(admin.Delete(ctx, quota)).To(Succeed()) })
		Expect(patchStatus(quota, `{hard: {pods: "0"}, used: {pods: "0"}}`)).To(Succeed())
		Eventually(node.record).Should(HaveField("Seccomp", And(HaveField("Outcome", nodes.Pending), HaveField("Message", ContainSubstring("exceeded quota")))))
		Expect(node.avoidedBy()).To(BeEmpty())
	})

	It("is made on a few nodes at a time", func() {
		var all []testNode
		for i := range 9 {
			all = append(all, addNode(fmt.Sprint(i), "linux"))
		}
		idle := func() []testNode {
			return slices.DeleteFunc(slices.Clone(all), func(n testNode) bool { return len(n.proofs()) > 0 })
		}
		Eventually(idle).Should(HaveLen(1))
		Consistently(idle).Should(HaveLen(1))
		last := idle()[0]
		first := all[slices.IndexFunc(all, func(n testNode) bool { return n != last })]
		first.answer(v1alpha1.NeedsSeccomp, passes)
		first.answer("", passes)
		Eventually(last.proofs).Should(HaveLen(2))
	})
})

var _ = DescribeTable("The manager's account cannot change a node's", func(change string) {
	node := addNode("a", "windows")
	Expect(patch(clientFor(managerConfig), node.Node, change)).To(failWith("the Gatehouse manager may change only"))
	Expect(patch(admin, node.Node, change)).To(Succeed())
},
	Entry("labels, by adding", "metadata: {labels: {new: x}}"),
	Entry("labels, by changing", "metadata: {labels: {kubernetes.io/os: other}}"),
	Entry("labels, by removing all", "metadata: {labels: null}"),
	Entry("annotations", "metadata: {annotations: {other: null}}"),
	Entry("taints", "spec: {taints: [{key: x, effect: NoExecute}]}"),
	Entry("cordon", "spec: {unschedulable: true}"),
)
