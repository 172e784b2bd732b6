//go:build linux

package agent_test

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var _ = Describe("Publishing a follow-up", func() {
	var f *fakeForge
	BeforeEach(func() { f = newForge(tree{"a": "old\n"}) })

	// after returns a run that continues r, which has had some turns, with a command.
	after := func(r *run, finish gatewayrpc.Finish, turns int, command string) *run {
		earlier := endedWith(r.spec, finish)
		earlier.run.Status.PullRequest = finish.PullRequest
		next := earlier.followUp(turns, calls(bash(command)), done).cloning(f.Origin)
		next.spec.Outputs, next.gateway.state.policies = r.spec.Outputs, policyOf(allowsToPublish)
		next.gateway.state.uid = r.gateway.seen().uid + "-next"
		next.secrets.Store("forge/token", forgeToken)
		return next
	}

	It("is approved again on top of a person's commit, keeps the pull request when it changes nothing, and stops at a conflict", func() {
		first := f.run("echo new > a")
		second := after(first, first.start().succeeds(), 2, "echo x > b").asking().start()
		second.asked(1)
		theirs := f.commitOn(runBranch, tree{"c": "x\n"})
		second.approve(1)
		second.approve(2)
		finish := second.succeeds()
		Expect(finish.PullRequest).To(And(HaveField("State", v1alpha1.PullRequestUpdated), HaveField("Commit", f.git("rev-parse", runBranch))))
		Expect(f.git("rev-parse", runBranch+"^")).To(Equal(theirs))
		Expect(f.git("diff", "--name-only", "main", runBranch)).To(Equal("a\nb\nc"))
		Expect(f.pullRequests()).To(ConsistOf(And(HaveField("Title", "Change the app"), HaveField("Body", And(ContainSubstring("It was old."), ContainSubstring("Done."))))))

		Expect(after(second, finish, 4, "true").start().publishes(v1alpha1.PullRequestNoChange).URL).To(Equal(finish.PullRequest.URL))

		By("pushing nothing over a commit that conflicts")
		third := after(second, finish, 4, "echo newer > a").asking().start()
		third.asked(1)
		theirs = f.commitOn(runBranch, tree{"a": "theirs\n"})
		third.approve(1)
		Expect(third.keepsPatch(v1alpha1.ReasonBranchTaken)).To(ContainSubstring(theirs[:12]))
		Expect(f.git("rev-parse", runBranch)).To(Equal(theirs))
	})

	It("does not bring back a file of the spec that an earlier run deleted", func() {
		first := f.run("echo new > a; rm task.md")
		first.spec.Workspace.Files = map[string]string{"task.md": "Do it.\n"}
		second := after(first, first.start().succeeds(), 2, "true")
		second.start().publishes(v1alpha1.PullRequestNoChange)
		Expect(second.dir + "/task.md").NotTo(BeAnExistingFile())
	})

	It("publishes the binary file of a run that could not publish", func() {
		first := f.run(`printf '\0\377' > image`)
		first.asking().spec.Unattended = new(true)
		after(first, first.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonUnanswered), 2, "echo x > b").start().publishes(v1alpha1.PullRequestOpened)
		Expect(f.git("show", runBranch+":image")).To(Equal("\x00\xff"))
	})

	It("keeps its commit from a schedule's next start, until the pull request is closed", func() {
		first := f.run("echo new > a")
		added := after(first, first.start().succeeds(), 2, "echo x > b").start().publishes(v1alpha1.PullRequestUpdated)
		Expect(f.run("echo newer > a").start().keepsPatch(v1alpha1.ReasonBranchTaken)).To(ContainSubstring("a follow-up's commit " + added.Commit[:12]))
		Expect(f.git("rev-parse", runBranch)).To(Equal(added.Commit))

		f.with(func() { f.pulls[0].State = "closed" })
		f.run("echo newer > a").start().publishes(v1alpha1.PullRequestOpened)
	})

	It("opens the pull request of a run that got only as far as the push", func() {
		f.before = func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) bool {
			if isCreation(r) {
				w.WriteHeader(http.StatusBadGateway)
			}
			return isCreation(r)
		}
		first := f.run("echo new > a")
		first.outageTimeout = time.Millisecond
		finish := first.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonForgeUnavailable)
		Expect(finish.PullRequest.State).To(Equal(v1alpha1.PullRequestPushing))
		f.with(func() { f.before = nil })
		Expect(after(first, finish, 2, "true").start().publishes(v1alpha1.PullRequestOpened).Commit).To(Equal(finish.PullRequest.Commit))
		Expect(f.pullRequests()).To(HaveLen(1))
	})
})
