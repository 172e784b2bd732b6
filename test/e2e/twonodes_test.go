package e2e_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

const (
	// firstNode also has the control plane, so only secondNode is ever lost.
	firstNode  = "gatehouse"
	secondNode = "gatehouse-2"
	// nodeTimeout covers an eviction, a pod's grace period and the manager's own waits.
	nodeTimeout = 4 * time.Minute
)

// twoNodes decorates the specs that make test-two-nodes runs. Each calls useTwoNodes first.
var twoNodes = []any{Label("slow", "two-nodes"), Serial}

// useTwoNodes keeps the model off the second node, and repairs the cluster after the spec.
func useTwoNodes() {
	Expect(get[corev1.NodeList]("nodes").Items).To(HaveLen(2), "these specs need two nodes; run: make test-two-nodes")
	kubectl("-n", modelNamespace, "patch", "deployment/scripted-model",
		"-p", `{"spec":{"template":{"spec":{"nodeSelector":{"`+corev1.LabelHostname+`":"`+firstNode+`"}}}}}`)
	kubectl("-n", modelNamespace, "rollout", "status", "deployment/scripted-model", "--timeout=2m")
	Eventually(func() []corev1.Pod { return get[corev1.PodList]("-n", modelNamespace, "pods").Items }).Should(HaveLen(1))

	DeferCleanup(func() {
		injectFault("undo")
		kubectl("wait", "node", secondNode, "--for=create", "--timeout=2m")
		kubectl("wait", "node", secondNode, "--for=condition=Ready", "--timeout=2m")
		kubectl("patch", "node", firstNode, secondNode, "--type=merge", "-p", `{"spec":{"taints":null,"unschedulable":null}}`)
		awaitManagers()
		awaitProvedNodes()
	})
}

func injectFault(name string) {
	GinkgoHelper()
	out, err := try("", root+"hack/cluster/fault.sh", name)
	Expect(err).NotTo(HaveOccurred(), out)
}

func awaitProvedNodes() {
	GinkgoHelper()
	for _, name := range []string{firstNode, secondNode} {
		Eventually(func() nodes.Record { return nodes.Read(get[corev1.Node]("node", name)) }, nodeTimeout).Should(
			And(HaveField("Seccomp.Outcome", nodes.Passed), HaveField("Landlock.Outcome", nodes.Passed)))
	}
}

func managerPods() []corev1.Pod {
	GinkgoHelper()
	return get[corev1.PodList]("-n", systemNamespace, "pods", "-l", "app.kubernetes.io/component=manager").Items
}

// drainSecondNode may run in a goroutine, so it asserts nothing.
func drainSecondNode() (string, error) {
	return tryKubectl("", "drain", secondNode, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=3m")
}

// selecting ties the run to a node.
func (r *run) selecting(node string) *run {
	r.spec.Pod = &v1alpha1.PodSettings{NodeSelector: map[string]string{corev1.LabelHostname: node}}
	return r
}

// startOnSecondNode starts runs there, and leaves them free to move.
func startOnSecondNode(runs ...*run) {
	GinkgoHelper()
	kubectl("cordon", firstNode)
	for _, r := range runs {
		r.start()
	}
	Eventually(func() []string {
		return strings.Fields(kubectl("get", "pods", "-l", v1alpha1.RunLabel, "-o", "jsonpath={.items[*].spec.nodeName}"))
	}).Should(And(HaveLen(len(runs)), HaveEach(secondNode)))
	kubectl("uncordon", firstNode)
}

// completesOn waits for the run to succeed on a node, after so many restarts.
func (r *run) completesOn(node string, restarts int32) *run {
	GinkgoHelper()
	kubectl("wait", "agentrun", r.name, "--for=condition=Finished", "--timeout="+nodeTimeout.String())
	Expect(r.succeeds().get().Status).To(And(HaveField("NodeName", node), HaveField("Restarts", restarts)))
	return r
}
