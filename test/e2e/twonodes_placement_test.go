package e2e_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

var _ = Describe("On a node that joins", twoNodes, func() {
	// profiles is on the second node's own disk.
	const profiles = root + ".cluster/node/second/lib/kubelet/seccomp/gatehouse/"

	admitInstaller := func(node string) { kubectl("label", "--overwrite", "node", node, "installer=admitted") }
	runUnder := func(backends string) *run {
		return newRun(shell("echo confined")).under(`{profile: coding, gating: {default: allow}, sandbox: {backends: [` + backends + `]}}`)
	}
	waitAs := func(reason string, runs ...*run) {
		GinkgoHelper()
		for _, r := range runs {
			Eventually(r.state).Should(And(HaveField("Reason", reason), HaveField("Stuck", false)))
		}
	}

	// The second node leaves the cluster. It will come back with no labels and no profile.
	BeforeEach(func() {
		useTwoNodes()
		admitInstaller(firstNode)
		reconfigure("nodeInstaller.nodeSelector.installer=admitted")
		out, err := drainSecondNode()
		Expect(err).NotTo(HaveOccurred(), out)
		Eventually(func() string {
			return kubectl("get", "pods", "--all-namespaces", "--field-selector=spec.nodeName="+secondNode, "-o", "name")
		}).Should(BeEmpty())
		injectFault("stop-node")
		kubectl("delete", "node", secondNode)
		Expect(profiles).To(BeADirectory())
		Expect(os.RemoveAll(profiles)).To(Succeed())
		DeferCleanup(func() {
			injectFault("start-node")
			kubectl("wait", "node", secondNode, "--for=create", "--timeout=2m")
			kubectl("label", "node", firstNode, secondNode, "installer-")
		})
	})

	It("a pod that was waiting starts once its profile is there", func() {
		r := runUnder("Bubblewrap, Landlock").selecting(secondNode).start()
		waitAs(v1alpha1.ReasonUnschedulable, r)
		injectFault("start-node")
		waitAs(v1alpha1.ReasonNodeNotProved, r)

		admitInstaller(secondNode)
		Expect(r.completesOn(secondNode, 0).get().Status).To(And(HaveField("Sandbox", v1alpha1.SandboxBubblewrap), HaveField("Attempts", int32(1))))
	})

	It("and fails its proof, runs move away, fall back to Landlock, or say why they cannot", func() {
		kubectl("cordon", firstNode)
		moving, fallingBack := runUnder("Bubblewrap").start(), runUnder("Bubblewrap, Landlock").selecting(secondNode).start()
		waitAs(v1alpha1.ReasonUnschedulable, moving, fallingBack)
		injectFault("start-node")
		waitAs(v1alpha1.ReasonNodeNotProved, moving, fallingBack)

		By("giving the node a profile under which bubblewrap cannot work")
		Expect(os.MkdirAll(profiles, 0o755)).To(Succeed())
		Expect(os.WriteFile(profiles+"bubblewrap-v1.json",
			[]byte(`{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["mount"], "action": "SCMP_ACT_ERRNO"}]}`), 0o600)).To(Succeed())
		Expect(fallingBack.completesOn(secondNode, 0).get().Status.Sandbox).To(Equal(v1alpha1.SandboxLandlock))
		Expect(fallingBack.results()).To(ConsistOf(HavePrefix("confined")))

		By("keeping off the node, though it is the only one with room")
		waitAs(v1alpha1.ReasonUnschedulable, moving)
		Expect(moving.state().Message).To(ContainSubstring(nodes.BubblewrapSeccomp.AvoidLabel()))
		kubectl("uncordon", firstNode)
		Expect(moving.completesOn(firstNode, 0).get().Status.Sandbox).To(Equal(v1alpha1.SandboxBubblewrap))

		By("naming the cause to a run that has no other choice")
		stuck := runUnder("Bubblewrap").selecting(secondNode).start().stalls(v1alpha1.ReasonSandboxUnavailable, "on node "+secondNode)
		proof := nodes.Read(get[corev1.Node]("node", secondNode)).Seccomp
		Expect(proof.Cause).To(Equal(nodes.NotConfined))
		Expect(stuck.state().Message).To(ContainSubstring(proof.Message))
		Expect(stuck.pod()).To(BeEmpty())

		By("starting that run once the node is mended")
		admitInstaller(secondNode)
		stuck.completesOn(secondNode, 0)
	})
})
