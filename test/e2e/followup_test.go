package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

// thenSays adds a follow-up's turns to the run's script: the calls, one a turn, and then the answer.
func (r *run) thenSays(answer string, calls ...script.Call) *run {
	for _, c := range calls {
		r.script.Turns = append(r.script.Turns, script.Turn{Calls: []script.Call{c}})
	}
	r.script.Turns = append(r.script.Turns, script.Turn{Say: answer})
	return r
}

var _ = Describe("A follow-up", pullRequestSpecs, func() {
	It("adds a commit to the pull request, after a person's", func() {
		p := sharedForge().newRepo()
		runner, approver := boundUser("runner"), boundUser("approver")
		first := greetingRun(p).thenSays("Add a farewell", shell("cat greeting note"), write("farewell", "goodbye\n")).startAs(person{runner})
		approve(first.asks())
		branch := first.publishes(p, v1alpha1.PullRequestOpened).Branch
		Expect(p.Commit(branch, "Add a note", map[string]string{"note": "by a person\n"})).To(Succeed())
		before := must(p.Commits(branch))

		pluginPrints("continue", first.name, "Say goodbye too.", "--name", "second", "--detach", runner)
		second := &run{name: "second"}
		approval := second.asks()
		Expect(approval.Spec.Request.Preview).To(And(ContainSubstring("+goodbye"), Not(ContainSubstring("+hello")), Not(ContainSubstring("by a person"))))
		pluginPrints("approve", approval.Name, approver)

		second.publishes(p, v1alpha1.PullRequestUpdated)
		Expect(p.Commits(branch)).To(HaveExactElements(before[0], before[1],
			And(HaveField("Tree", shownTree(approval)), HaveField("Message", HavePrefix("Add a farewell\n")))))
		Expect(p.onlyPullRequest()).To(And(HaveField("Title", changeTitle), HaveField("Body", And(ContainSubstring(first.name), ContainSubstring("/second")))))
		Expect(first.results()).To(HaveExactElements(HavePrefix("Wrote"), HavePrefix("hello, world\nby a person\n"), HavePrefix("Wrote")))
	})

	It("has the conversation and the files of a run without git", func() {
		first := newRun(write("list", "one\n")).under(`{`+editsFreely+`}`).thenSays("Now there are two.", shell("echo two >> list")).start().succeeds()
		Expect(pluginPrints("continue", first.name, "Add another.", "--name", "second", boundUser("runner"))).To(ContainSubstring("Now there are two."))
		Expect((&run{name: "second"}).succeeds().files()).To(Equal(map[string]string{"list": "one\ntwo\n"}))
		Expect(first.requests()[2].Messages).To(ContainElements(
			HaveField("Text", ContainSubstring(first.spec.Prompt)), HaveField("Text", "done"), HaveField("Text", ContainSubstring("Add another."))))
	})

	It("is refused to someone who may create runs, but not read the earlier one", func() {
		first := newRun().start().succeeds()
		letNameSecrets("--user=carl")
		kubectl("create", "role", "creator", "--verb=create", "--resource=agentruns")
		kubectl("create", "rolebinding", "creator", "--role=creator", "--user=carl")
		create := []string{"create", "--dry-run=server", "-f", "-", "--as=carl"}
		second := newRun()
		Eventually(func() (string, error) { return tryKubectl(second.manifest(), create...) }).Should(ContainSubstring("created"))

		second.spec.ContinueFrom = &v1alpha1.ContinueFrom{Run: first.name}
		Expect(refusal(second.manifest(), create...)).To(And(ContainSubstring("continueFrom"), ContainSubstring("you may not get"), ContainSubstring(first.name)))
	})
})
