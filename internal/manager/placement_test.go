package manager_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// schedule binds an agent's pod to the node.
func (n testNode) schedule(a *agent) {
	GinkgoHelper()
	binding := &corev1.Binding{ObjectMeta: named(a.pod.Name), Target: corev1.ObjectReference{Kind: "Node", Name: n.Name}}
	Expect(admin.SubResource("binding").Create(ctx, a.pod, binding)).To(Succeed())
}

var _ = Describe("A run for a pool that has no node yet", func() {
	var run *v1alpha1.AgentRun
	var first *agent
	var node testNode
	BeforeEach(func() {
		run = createRun("early", fmt.Sprintf("pod: {nodeSelector: {pool: %s}}", namespace))
		first = newAgent(run)
		Expect(podspec.SandboxOf(first.pod)).To(Equal(nodes.BubblewrapSeccomp))
		node = addNode("new", "linux")
		Expect(patch(admin, node.Node, fmt.Sprintf("metadata: {labels: {pool: %s}}", namespace))).To(Succeed())
		node.schedule(first)
	})
	waits := And(haveCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonNodeNotProved), HaveField("Status.StartTime", BeNil()))

	It("waits in its first pod for the new node's profile", func() {
		Expect(patchStatus(first.pod, waitsWith("CreateContainerError", "cannot load seccomp profile"))).To(Succeed())
		Eventually(current(run)).Should(waits)
		node.answer(v1alpha1.NeedsSeccomp, passes)
		Expect(first.Start(ctx, started)).To(Succeed())
		Expect(fetch(run).Status).To(And(HaveField("Attempts", int32(1)), HaveField("NodeName", node.Name)))
	})

	It("gets another pod, with no restart counted, if the new node needs AppArmor", func() {
		Expect(first.Start(ctx, gatewayrpc.Start{})).To(beRefusedWith(gatewayrpc.StatusDismissed, "had not been proved"))
		Expect(patchStatus(first.pod, failsWith("dismissed"))).To(Succeed())
		Eventually(current(run)).Should(waits)

		node.answer(v1alpha1.NeedsSeccomp, failsWith("bwrap: Failed to make / slave"))
		node.answer(v1alpha1.NeedsAppArmor, passes)
		Eventually(current(run)).Should(HaveField("Status", And(HaveField("Attempts", int32(2)), HaveField("Restarts", BeZero()))))
		Expect(podspec.SandboxOf(newAgent(run).pod)).To(Equal(nodes.BubblewrapAppArmor))
	})

	It("starts, and so can report its failure, if its sandbox fails on a node that had been proved", func() {
		node.answer(v1alpha1.NeedsSeccomp, passes)
		record := node.record()
		record.Seccomp.Time = record.Seccomp.Time.Add(-time.Minute)
		Expect(patch(admin, node.Node, fmt.Sprintf("metadata: {annotations: {%s: %q}}", nodes.Annotation, jsonText(record)))).To(Succeed())
		Expect(first.Start(ctx, gatewayrpc.Start{})).To(Succeed())
	})
})
