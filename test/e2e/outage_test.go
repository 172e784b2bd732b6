package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// outageSpecs are those of "make test-outages". They spend most of their time in Kubernetes' own back-offs.
var outageSpecs = Label("slow", "outages")

var _ = Describe("A running, a waiting and a parked run", Serial, func() {
	var (
		running, waiting, parked *run
		approvals                []*v1alpha1.Approval
	)
	BeforeEach(func() {
		running = newRun(shell("touch begun; until [ -e go ]; do sleep 0.2; done"), write("a", "x")).
			inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).persistent(time.Hour)
		running.script.Turns[0].Calls[0].Args["timeout_seconds"] = 120
		running.start()
		waiting = newRun(write("a", "x")).start()
		parked = newRun(write("a", "x")).persistent(0).start()

		approvals = []*v1alpha1.Approval{waiting.asks(), parked.asks()}
		running.createsFile("begun")
		Eventually(parked.state).Should(HaveField("Reason", v1alpha1.ReasonParked))
		Eventually(pods).ShouldNot(ContainSubstring(parked.name))
	})

	It("go on after a rollout has replaced the managers", func() {
		reconfigure("podAnnotations.upgrade=to-" + randomName())
		kubectl("exec", running.pod(), "-c", "toolbox", "--", "touch", "/workspace/go")
		for _, approval := range approvals {
			approve(approval)
		}
		for r, attempts := range map[*run]int32{running: 1, waiting: 1, parked: 2} {
			Expect(r.succeeds().get().Status).To(And(HaveField("Attempts", attempts), HaveField("Restarts", BeZero())))
			Expect(r.results()).To(ContainElement(HavePrefix("Wrote")))
		}
		Expect(running.results()[0]).To(Equal("[Exit status 0.]"))
	})

	It("are deleted with their namespace while no manager runs", outageSpecs, func() {
		managers := func(args ...string) string { return kubectl(append([]string{"-n", systemNamespace}, args...)...) }
		DeferCleanup(func() {
			managers("scale", "deployment/gatehouse", "--replicas=2")
			awaitManagers()
		})
		managers("scale", "deployment/gatehouse", "--replicas=0")
		Eventually(managers).WithArguments("get", "pods", "-l", "app.kubernetes.io/component=manager", "-o", "name").Should(BeEmpty())

		kubectl("delete", "namespace", namespace, "--timeout=90s")
		Expect(kubectl("get", "gatehouse,pods,pvc", "-o", "name")).NotTo(ContainSubstring("run-"))
		kubectl("create", "namespace", namespace) // for the suite to delete
	})
})
