package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// newBusyRun returns a persistent run whose first call adds a line to a file and does not end. Its second call reads that file.
func newBusyRun() *run {
	GinkgoHelper()
	r := newRun(shell(""), shell("cat count")).inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).persistent(time.Hour)
	r.script.Turns[0].Calls[0].Args = args{"command": "echo once >> count; bash -c 'exec -a " + r.name + " sleep 600'", "timeout_seconds": 600}
	return r
}

// callLives reports whether the first call of a busy run has a process. It asks the host, which sees a node that is cut off.
func (r *run) callLives() bool {
	commands, err := filepath.Glob("/proc/[0-9]*/cmdline")
	Expect(err).NotTo(HaveOccurred())
	return slices.ContainsFunc(commands, func(path string) bool {
		command, _ := os.ReadFile(path) // the process may have ended
		return strings.HasPrefix(string(command), r.name+"\x00")
	})
}

const countedOnce = "once\n[Exit status 0.]"

var _ = Describe("When a node is lost", twoNodes, func() {
	BeforeEach(useTwoNodes)

	DescribeTable("a persistent run gets no second agent, until the node", func(fence func()) {
		busy := newBusyRun()
		asking := newRun(call("run_command", args{"command": "echo once >> count", "escalate": true}), shell("cat count")).
			inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).persistent(time.Hour)
		plain := newRun(write("a", "x"))
		startOnSecondNode(busy, asking, plain)
		approval := asking.asks()
		plain.asks()
		Eventually(busy.callLives).Should(BeTrue())
		oldPods := strings.Fields(pods())

		By("cutting the node off, while its pods go on")
		injectFault("cut-node")
		kubectl("wait", "node", secondNode, "--for=condition=Ready=Unknown", "--timeout=2m")
		// The API server may still have a connection to a replica on that node.
		Eventually(tryKubectl).WithArguments("", "patch", "approval", approval.Name, "--type=merge", "-p", `{"spec":{"decision":"approve"}}`).ShouldNot(BeEmpty())
		var nextAttempt time.Time
		for _, r := range []*run{busy, asking} {
			Eventually(r.state, nodeTimeout, 2*time.Second).Should(HaveField("Reason", v1alpha1.ReasonNodeUnreachable))
			r.stalls(v1alpha1.ReasonNodeUnreachable, "node "+secondNode)
			nextAttempt = r.get().Status.NextAttemptTime.Time
		}
		Expect(plain.ends(v1alpha1.RunFailed, v1alpha1.ReasonPodLost).state().Message).To(ContainSubstring("evicted"))
		Expect(plain.get().Status.Outputs.IsFinal()).To(BeFalse())

		By("waiting until nothing but the old pods holds the new ones back")
		Consistently(func() []string { return strings.Fields(pods()) }, max(time.Until(nextAttempt), 0)+5*time.Second, 2*time.Second).Should(ConsistOf(oldPods))
		Expect(busy.callLives()).To(BeTrue())
		Expect(asking.requests()).To(HaveLen(1))

		kubectl("cordon", secondNode) // if it comes back, the runs must still move
		fence()
		Expect(busy.completesOn(firstNode, 1).results()).To(HaveExactElements(Not(ContainSubstring("Exit status 0")), countedOnce))
		Expect(asking.completesOn(firstNode, 1).results()).To(HaveExactElements("[Exit status 0.]", countedOnce))
		Expect(busy.callLives()).To(BeFalse())
	},
		Entry("is tainted as out of service", func() {
			injectFault("stop-node")
			kubectl("taint", "node", secondNode, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
		}),
		Entry("is back", func() { injectFault("restore-node") }),
	)

	It("a persistent run moves as soon as the node is deleted, and repeats no call", func() {
		busy := newBusyRun()
		startOnSecondNode(busy)
		Eventually(busy.callLives).Should(BeTrue())
		injectFault("stop-node")
		kubectl("delete", "node", secondNode)
		Expect(busy.completesOn(firstNode, 1).results()).To(HaveExactElements(ContainSubstring("interrupted"), countedOnce))
	})
})

var _ = Describe("A drain", twoNodes, func() {
	BeforeEach(useTwoNodes)

	It("moves a persistent run and both of the manager's replicas, while the webhooks keep answering", func() {
		kubectl("cordon", firstNode)
		kubectl("-n", systemNamespace, "rollout", "restart", "deployment/gatehouse")
		awaitManagers()
		Expect(managerPods()).To(HaveEach(HaveField("Spec.NodeName", secondNode)))
		busy, plain := newBusyRun(), newRun(write("out/a", "kept"), write("b", "x"))
		startOnSecondNode(busy, plain)
		plain.asks()
		Eventually(busy.callLives).Should(BeTrue())

		drained := make(chan error, 1)
		go func() {
			out, err := drainSecondNode()
			GinkgoWriter.Println(out)
			drained <- err
		}()
		for len(drained) == 0 {
			kubectlWith(newRun().manifest(), "create", "--dry-run=server", "--validate=false", "-f", "-")
			time.Sleep(500 * time.Millisecond)
		}
		Expect(<-drained).To(Succeed())

		awaitManagers()
		Expect(managerPods()).To(HaveEach(HaveField("Spec.NodeName", firstNode)))
		Expect(busy.completesOn(firstNode, 1).results()).To(HaveExactElements(Not(ContainSubstring("Exit status 0")), countedOnce))
		Expect(plain.ends(v1alpha1.RunFailed, v1alpha1.ReasonPodLost).files()).To(Equal(map[string]string{"out/a": "kept"}))
	})
})
