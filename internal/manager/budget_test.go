package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager"
)

// restartWith gives the manager other options until the end of the spec.
func restartWith(change func(*manager.Options)) {
	GinkgoHelper()
	restart := func(options manager.Options) {
		primary.stop()
		primary.options = options
		primary.start()
		awaitWebhooks()
	}
	DeferCleanup(restart, primary.options)
	changed := primary.options
	change(&changed)
	restart(changed)
}

var _ = It("The budget for archives holds new runs back, deletes nothing, and lets them go on when room is freed", func() {
	var earlier v1alpha1.AgentRunList // of other specs, whose archives would count
	Expect(admin.List(ctx, &earlier)).To(Succeed())
	for i := range earlier.Items {
		Expect(admin.Delete(ctx, &earlier.Items[i])).To(Succeed())
	}
	first := startRun("first")
	restartWith(func(o *manager.Options) { o.ActiveRuns.ArchiveBytes = gatewayrpc.MaxArchive + 2 })

	second := createRun("second")
	Eventually(current(second)).Should(haveCondition(v1alpha1.ConditionReconciling, "True", v1alpha1.ReasonQueued))
	Expect(first.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunSucceeded, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonCompleted}, Archive: []byte("big")})).To(Succeed())
	spent := haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonArchiveBudgetSpent)
	Eventually(current(second)).Should(spent)

	By("counting again under a new leader")
	primary.stop()
	primary.start()
	awaitWebhooks()
	newAgent(createRun("elsewhere", "outputs: {s3: {endpoint: 'https://s3.example.com', bucket: runs, secretRef: {name: s3}}}"))
	Expect(fetch(second)).To(And(spent, HaveField("Status.PodName", "")))

	Expect(admin.Delete(ctx, first.run)).To(Succeed())
	newAgent(second)
})
