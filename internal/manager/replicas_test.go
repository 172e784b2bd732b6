package manager_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// startSecond runs another replica until the end of the spec.
func startSecond() *replica {
	GinkgoHelper()
	second := newReplica()
	DeferCleanup(second.stop)
	second.start()
	return second
}

// stopPrimary takes the primary replica away until it is started again, or the spec ends.
func stopPrimary() {
	GinkgoHelper()
	DeferCleanup(func() {
		primary.start()
		awaitWebhooks()
	})
	primary.stop()
}

var _ = Describe("Replicas", func() {
	It("let one of the processes that race start a run", func() {
		replicas := []*replica{primary, startSecond()}
		a := newAgent(createRun("raced"))
		var results []<-chan error
		for i := range 6 {
			w := a.wire()
			w.to, w.agentID = replicas[i%2], fmt.Sprint("process", i)
			results = append(results, inBackground(func() error {
				_, err := w.post(gatewayrpc.RouteStart, started)
				return err
			}))
		}
		var winners []string
		for i, result := range results {
			if <-result == nil {
				winners = append(winners, fmt.Sprint("process", i))
			}
		}
		Expect(winners).To(ConsistOf(fetch(a.run).Status.AgentID))

		var pods corev1.PodList
		Expect(admin.List(ctx, &pods, client.InNamespace(namespace))).To(Succeed())
		Expect(pods.Items).To(HaveLen(1))
	})

	It("take over each other's agents and reconciling", func() {
		second := startSecond()
		a := startRun("moved")
		q, unanswered := a.ask(), a.ask()
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		stopPrimary()

		w := a.wire()
		w.to = second
		Expect(w.post(gatewayrpc.RouteClaim, q.ref)).To(ContainSubstring(`"phase":"Approved"`))
		Expect(w.post(gatewayrpc.RouteFinish, succeeded(noise(10)))).Error().NotTo(HaveOccurred())
		Eventually(current(unanswered.approval)).Should(havePhase(v1alpha1.ApprovalCancelled))
	})

	It("fail closed while none runs, and lose nothing", func() {
		a, unwanted := startRun("waiting"), startRun("unwanted")
		q, leftover := a.ask(), unwanted.ask()
		Expect(patch(clientFor(managerConfig), leftover.approval, "metadata: {finalizers: [example.com/audit]}")).To(Succeed())
		stopPrimary()

		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(failWith("failed calling webhook"))
		Expect(tryRun(task)).To(failWith("failed calling webhook"))
		By("still letting people cancel and delete")
		Expect(patch(admin, unwanted.run, "spec: {cancel: true}")).To(Succeed())
		Expect(admin.Delete(ctx, leftover.approval)).To(Succeed())
		Expect(patch(admin, leftover.approval, "metadata: {finalizers: null}")).To(Succeed())

		primary.start()
		awaitWebhooks()
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(a.Await(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
	})
})
