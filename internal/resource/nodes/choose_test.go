package nodes_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

func avoidedBy(sandbox nodes.Sandbox) change {
	return func(n *corev1.Node) { n.Labels[sandbox.AvoidLabel()] = "true" }
}

func seccomp(n *corev1.Node) {
	n.Labels[v1alpha1.BubblewrapLabel] = v1alpha1.NeedsSeccomp
	avoidedBy(nodes.BubblewrapAppArmor)(n)
}

func appArmor(n *corev1.Node) {
	n.Labels[v1alpha1.BubblewrapLabel] = v1alpha1.NeedsAppArmor
	avoidedBy(nodes.BubblewrapSeccomp)(n)
}

// broken is a node on which bubblewrap has failed.
func broken(n *corev1.Node) {
	record, _ := json.Marshal(nodes.Record{ // it always encodes
		Seccomp: failed(nodes.NotConfined, "No user namespaces."), AppArmor: noAppArmor, Landlock: failed(nodes.NotConfined, "Too old."),
	})
	n.Annotations[nodes.Annotation] = string(record)
	avoidedBy(nodes.BubblewrapSeccomp)(n)
	avoidedBy(nodes.BubblewrapAppArmor)(n)
}

func oldKernel(n *corev1.Node) { avoidedBy(nodes.Landlock)(n) }
func cordoned(n *corev1.Node)  { n.Spec.Unschedulable = true }
func inPool(n *corev1.Node)    { n.Labels["pool"] = "a" }

func tainted(key string, effect corev1.TaintEffect) change {
	return func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: effect}) }
}

func choose(runYAML string, allowed []v1alpha1.Sandbox, all ...*corev1.Node) (nodes.Sandbox, string) {
	run := &v1alpha1.AgentRun{}
	Expect(yaml.UnmarshalStrict([]byte(runYAML), run)).To(Succeed())
	var values []corev1.Node
	for _, n := range all {
		values = append(values, *n)
	}
	return nodes.Choose(values, run, allowed)
}

var _ = Describe("A run's sandbox", func() {
	const (
		anywhere = "{}"
		forPool  = "spec: {pod: {nodeSelector: {pool: a}}}"
	)
	both := []v1alpha1.Sandbox{v1alpha1.SandboxBubblewrap, v1alpha1.SandboxLandlock}
	gpu := tainted("gpu", corev1.TaintEffectNoSchedule)

	DescribeTable("is", func(run string, want nodes.Sandbox, all ...*corev1.Node) {
		Expect(choose(run, both, all...)).To(Equal(want))
	},
		Entry("the preferred backend while there is no node", anywhere, nodes.BubblewrapSeccomp),
		Entry("what most nodes need", anywhere, nodes.BubblewrapAppArmor, node("a", seccomp), node("b", appArmor), node("c", appArmor)),
		Entry("the one without AppArmor on a tie", anywhere, nodes.BubblewrapSeccomp, node("a", appArmor), node("b", seccomp)),
		Entry("bubblewrap if one node passed", anywhere, nodes.BubblewrapSeccomp, node("a", broken), node("b", seccomp)),
		Entry("bubblewrap while a node may still pass", anywhere, nodes.BubblewrapSeccomp, node("a", broken), node("b")),
		Entry("bubblewrap after leaving one node", "status: {failedNodes: [a]}", nodes.BubblewrapSeccomp, node("a", broken), node("b", seccomp)),
		Entry("what works on the node that it left, after two", "status: {failedNodes: [gone, a]}", nodes.Landlock, node("a", broken), node("b", seccomp)),
		Entry("what works elsewhere, if nothing does there", "status: {failedNodes: [gone, a]}", nodes.BubblewrapSeccomp, node("a", broken, oldKernel), node("b", seccomp)),
		Entry("the one that a node has yet to try", anywhere, nodes.BubblewrapAppArmor, node("a", avoidedBy(nodes.BubblewrapSeccomp))),
		Entry("Landlock once bubblewrap has failed", anywhere, nodes.Landlock, node("a", broken), node("b", broken, oldKernel)),

		Entry("what the selected pool needs", forPool, nodes.BubblewrapAppArmor, node("a", seccomp), node("b", seccomp), node("c", appArmor, inPool)),
		Entry("Landlock if only that works in the selected pool", forPool, nodes.Landlock, node("a", seccomp), node("b", broken, inPool)),
		Entry("what the other nodes need, for an empty pool", forPool, nodes.BubblewrapAppArmor, node("a", appArmor)),
		Entry("what the other nodes need, for a pool's new node", forPool, nodes.BubblewrapAppArmor, node("a", appArmor), node("b", inPool)),
		Entry("tried in an empty pool, though it fails elsewhere", forPool, nodes.BubblewrapSeccomp, node("a", broken, oldKernel)),

		Entry("not chosen for a tainted node", anywhere, nodes.Landlock, node("a", seccomp, gpu), node("b", broken)),
		Entry("chosen for a node whose taint the run tolerates", "spec: {pod: {tolerations: [{key: gpu, operator: Exists}]}}", nodes.BubblewrapSeccomp,
			node("a", seccomp, gpu), node("b", broken)),
		Entry("chosen for a node whose taint is a preference", anywhere, nodes.BubblewrapSeccomp,
			node("a", seccomp, tainted("spot", corev1.TaintEffectPreferNoSchedule)), node("b", broken)),
		Entry("for the node that is left in a drain", anywhere, nodes.BubblewrapAppArmor, node("a", seccomp, cordoned), node("b", appArmor)),
		Entry("not chosen for a node that is down", anywhere, nodes.Landlock, node("a", down), node("b", broken)),
		Entry("for a node that is down, if no other would do", anywhere, nodes.BubblewrapAppArmor,
			node("a", appArmor, down, tainted(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)), node("b", broken, oldKernel)),
		Entry("for the node that the run last worked on", "status: {nodeName: c}", nodes.BubblewrapAppArmor,
			node("a", seccomp), node("b", seccomp), node("c", appArmor)),
	)

	It("follows the policy's order, but not onto nodes where the first has failed", func() {
		landlockFirst := []v1alpha1.Sandbox{v1alpha1.SandboxLandlock, v1alpha1.SandboxBubblewrap}
		Expect(choose(anywhere, landlockFirst, node("a", seccomp))).To(Equal(nodes.Landlock))
		Expect(choose(anywhere, landlockFirst, node("a", seccomp, oldKernel))).To(Equal(nodes.BubblewrapSeccomp))
	})

	It("is none, with the causes, if all that is allowed has failed where the run can go", func() {
		chosen, causes := choose(forPool, both, node("a", seccomp), node("b", broken, oldKernel, inPool))
		Expect(chosen).To(BeEmpty())
		Expect(causes).To(Equal("Bubblewrap on node b: No user namespaces. Landlock on node b: Too old."))
		chosen, _ = choose(anywhere, both[:1], node("a", broken))
		Expect(chosen).To(BeEmpty())
	})
})
