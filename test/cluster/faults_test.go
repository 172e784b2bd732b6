package cluster_test

import (
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func tryFault(args ...string) (string, error) {
	out, err := exec.Command("../../hack/cluster/fault.sh", args...).CombinedOutput()
	return string(out), err
}

func fault(args ...string) {
	GinkgoHelper()
	out, err := tryFault(args...)
	Expect(err).NotTo(HaveOccurred(), out)
}

var _ = Describe("A fault", func() {
	const request = "curl -s --max-time 1 web/hostname || echo $?"
	const timedOut = "28"

	It("kills one container of a pod", func() {
		pod := create(`{apiVersion: v1, kind: Pod, metadata: {name: pair}, spec: {restartPolicy: Never, terminationGracePeriodSeconds: 1,
			containers: [{name: a, image: "gatehouse.local/pause:dev"}, {name: b, image: "gatehouse.local/pause:dev"}]}}`)
		mustKubectl("wait", pod, "--for=condition=Ready", "--timeout=2m")
		fault("kill", namespace, "pair", "b")
		Eventually(kubectl).WithArguments("get", pod,
			"--output=jsonpath={.status.containerStatuses[0].ready} {.status.containerStatuses[1].state.terminated.exitCode}").Should(Equal("true 137"))
	})

	It("cuts a pod off from one port, until that is restored", func() {
		Eventually(inPod).WithArguments(request).Should(Equal("web"))
		fault("cut", namespace, "client", "80")
		fault("cut", namespace, "client", "80")
		Expect(inPod(request)).To(Equal(timedOut))
		Expect(inPod("curl -sk https://kubernetes.default.svc/livez")).To(Equal("ok"))
		fault("restore", namespace, "client", "80")
		Eventually(inPod).WithArguments(request).Should(Equal("web"))
	})

	DescribeTable("is refused", func(why string, args ...string) {
		out, err := tryFault(args...)
		Expect(err).To(HaveOccurred())
		Expect(out).To(ContainSubstring(why))
	},
		Entry("for a container that does not run", "no container c is running", "kill", "absent", "web", "c"),
		Entry("for a pod that does not run", "is not running", "cut", "absent", "web", "80"),
		Entry("for a bad port", "1 to 65535", "cut", "absent", "web", "65536"),
		Entry("for a bad name", "not a Kubernetes name", "kill", "absent", "Web Pod", "c"),
		Entry("for a second node that is not there", "CLUSTER_NODES=2", "stop-node"),
		Entry("without its arguments", "usage", "kill"),
	)

	// These would disturb any other suite on the cluster.
	Context("of the whole node", Label("disruptive"), Serial, func() {
		BeforeEach(func() {
			Eventually(inPod).WithArguments(request).Should(Equal("web"))
			DeferCleanup(fault, "undo")
		})

		It("freezes the kubelet, while its pods go on", func() {
			fault("freeze-kubelet")
			_, err := kubectl("logs", "web", "--request-timeout=1s")
			Expect(err).To(HaveOccurred())
			address := mustKubectl("get", "pod/web", "--output=jsonpath={.status.podIP}")
			Expect(onNode("curl", "-s", "--noproxy", "*", address+":8080/hostname")).To(ConsistOf("web"))
			fault("thaw-kubelet")
			mustKubectl("logs", "web")
		})

		It("stops the API server, and all faults are undone together", func() {
			fault("stop-api")
			Expect(onNode("ss", "-Hltn", "sport = :6443")).To(ConsistOf(""))
			fault("cut", namespace, "client", "80")
			fault("freeze-kubelet")
			fault("undo")
			Eventually(inPod).WithArguments(request).Should(Equal("web"))
		})
	})
})
