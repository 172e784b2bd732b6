package nodes_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

func TestNodes(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Nodes")
}

var (
	passed     = nodes.Proof{Outcome: nodes.Passed}
	pending    = nodes.Proof{Outcome: nodes.Pending}
	noAppArmor = nodes.Proof{Outcome: nodes.Failed, Cause: nodes.NoAppArmor, Message: "No AppArmor."}
)

func failed(cause nodes.Cause, message string) nodes.Proof {
	return nodes.Proof{Outcome: nodes.Failed, Cause: cause, Message: message}
}

type change func(*corev1.Node)

// node returns a ready Linux node with no proofs, after the changes.
func node(name string, changes ...change) *corev1.Node {
	n := &corev1.Node{}
	n.Name, n.Labels, n.Annotations = name, map[string]string{corev1.LabelOSStable: "linux"}, map[string]string{}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, apply := range changes {
		apply(n)
	}
	return n
}

func down(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown }

var _ = DescribeTable("Bubblewrap on one node", func(underSeccomp, underAppArmor nodes.Proof, outcome nodes.Outcome, message string) {
	Expect(nodes.Record{Seccomp: underSeccomp, AppArmor: underAppArmor}.Bubblewrap()).To(And(HaveField("Outcome", outcome), HaveField("Message", message)))
},
	Entry("is pending before any proof has ended", pending, nodes.Proof{}, nodes.Pending, ""),
	Entry("passes under seccomp alone", passed, nodes.Proof{}, nodes.Passed, ""),
	Entry("passes if it needs AppArmor too", failed(nodes.NotConfined, "A."), passed, nodes.Passed, ""),
	Entry("is pending until AppArmor has been tried", failed(nodes.NotConfined, "A."), nodes.Proof{}, nodes.Pending, "A."),
	Entry("fails with both causes", failed(nodes.NotConfined, "A."), failed(nodes.NotConfined, "B."), nodes.Failed, "A. With the AppArmor profile: B."),
	Entry("does not blame a node for lacking AppArmor", failed(nodes.NotConfined, "A."), noAppArmor, nodes.Failed, "A."),
	Entry("reports a missing profile once", failed(nodes.ProfileMissing, "A."), failed(nodes.ProfileMissing, "B."), nodes.Failed, "A."),
)

var _ = It("A damaged record counts as none", func() {
	n := node("a")
	n.Annotations[nodes.Annotation] = `{"bubblewrap": {"outcome": "Passed"}, "landlock": 1}`
	Expect(nodes.Read(n)).To(BeZero())
})

var _ = It("A trimmed node keeps its labels, record, taints, boot ID and readiness, and drops the rest", func() {
	n := node("a", broken, cordoned, tainted("gpu", corev1.TaintEffectNoSchedule))
	n.Status.NodeInfo.BootID = "boot"
	want := n.DeepCopy()
	n.Annotations["other"], n.Status.Images = "large", []corev1.ContainerImage{{Names: []string{"image"}}}
	Expect(nodes.Trim(n)).To(Equal(want))
	Expect(nodes.Trim(node("b", down))).NotTo(Satisfy(nodes.Ready))
})
