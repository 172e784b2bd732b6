package console_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

var _ = Describe("The overview", func() {
	spent := func(spending v1alpha1.Spending) func(*v1alpha1.AgentRun) {
		return func(run *v1alpha1.AgentRun) { run.Status.Usage = v1alpha1.Usage{Turns: 2, Spending: spending} }
	}

	It("sums up the runs and Approvals that a person may list, and follows them", func() {
		elsewhere := newNamespace()
		seedRun("hidden", v1alpha1.RunSucceeded, spent(v1alpha1.Spending{Cost: "100"}), func(run *v1alpha1.AgentRun) { run.Namespace = elsewhere })
		seedRun("priced", v1alpha1.RunSucceeded, spent(v1alpha1.Spending{Cost: "1.5"}), func(run *v1alpha1.AgentRun) {
			run.Status.Usage.Verdicts = v1alpha1.Verdicts{Approve: 3, Block: 5}
			run.Status.VerdictsByRule = []v1alpha1.RuleVerdicts{
				{Policy: "ToolPolicy/careful", Rule: "pushes", Verdicts: v1alpha1.Verdicts{Approve: 3}},
				{Policy: "ClusterToolPolicy/floor", Rule: hostile, Verdicts: v1alpha1.Verdicts{Block: 4}},
			}
		})
		waiting := seedRun("unpriced", v1alpha1.RunAwaitingApproval, spent(v1alpha1.Spending{}))
		decided := seedApproval(waiting, "run_command", `{"command": "make"}`)
		decided.Spec.Decision = v1alpha1.DecisionApprove
		Expect(admin.Update(ctx, decided)).To(Succeed())
		seedApproval(waiting, "run_command", `{"command": "make test"}`)

		vera := newPerson("vera", viewerRole)
		page := vera.Get(consolepath.Overview)
		expectHarmless(page)
		Expect(page.Text).To(And(
			ContainSubstring("Runs 2 0 failed, 1 not ended Succeeded 100% 1 of 1 that ended Spending at least $1.50 unknown for 1 run"),
			MatchRegexp("custom:test.*Decided 1 .*Expired 0 Waiting now 1 .*pushes .*/careful 3 .*floor \\(cluster\\) 4 No rule is recorded for 1 of the 5 calls"),
		))
		Expect(page.Links()).To(ContainElements(consolepath.Policy(namespace, "careful"), consolepath.ClusterPolicy("floor")))

		tab := vera.Open(consolepath.Overview)
		tab.Click("24 hours")
		Expect(tab.Path()).To(Equal("/overview?period=24h"))
		tab.Click("Show the numbers")
		seedRun("broken", v1alpha1.RunFailed)
		Eventually(tab.Text).Should(MatchRegexp("Runs 3 1 failed.*UTC Succeeded Failed Cancelled Not ended"))
		tab.ExpectAccessible()
	})

	It("says what is missing", func() {
		bob := newPerson("bob", newRole("list", "agentruns"))
		Expect(bob.Get(consolepath.Overview + "?period=1y").Text).To(ContainSubstring("use 24h, 7d or 30d"))
		Expect(newPerson("vera", viewerRole).Get(consolepath.Overview).Text).To(ContainSubstring("No runs in this period"))
		Expect(newPerson("nobody").Get(consolepath.Overview).Status).To(Equal(http.StatusForbidden))
		seedRun("one", v1alpha1.RunRunning)
		Expect(bob.Get(consolepath.Overview).Text).To(ContainSubstring("Waiting for people unknown you may not list Approvals"))
	})
})
