package console_test

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	"net/url"
)

var _ = url.Values{}
var _ = It("listshots", func() {
	seedPolicy("careful", "profile: coding")
	seedTemplate("fix-bug", startTemplate)
	seedTemplate("review", `{description: "Reviews a branch against our style guide, and lists what a maintainer should look at first.", run: {prompt: Go., `+modelYAML+`}}`)
	seedBatch("py312", []v1alpha1.RunPhase{v1alpha1.RunSucceeded, v1alpha1.RunAwaitingApproval})
	with := func(p, who, cost string) func(*v1alpha1.AgentRun) {
		return func(r *v1alpha1.AgentRun) {
			r.Spec.Prompt = p
			r.Annotations[v1alpha1.CreatorAnnotation] = who
			r.Status.Usage.Turns = 4
			r.Status.Usage.Cost = cost
			r.Spec.PolicyRef = &v1alpha1.PolicyReference{Name: "careful"}
		}
	}
	seedRun("bump-deps", v1alpha1.RunSucceeded, with("Update every dependency to its latest minor version, run the tests, and describe anything that needed a change in the code of the service.", "priya@example.com", "1.2345"), runlistPullRequest("https://git.example.com/p/12"))
	seedRun("flaky-login", v1alpha1.RunFailed, with("Find out why TestLogin fails one time in ten.", "system:serviceaccount:ci:pipeline", ""), runlistState("TurnLimitReached", "The run reached its limit of 50 turns. Raise limits.turns, or continue it.", false))
	seedRun("docs-links", v1alpha1.RunPending, runlistState("SecretNotFound", "The Secret anthropic does not exist. Create it, and the run goes on.", true))
	seedRun("triage-4411", v1alpha1.RunRunning, with("Triage issue 4411.", "alice", "0.0042"))
	seedYAML(&v1alpha1.AgentRequest{ObjectMeta: named("fix-bug-8c1f02aa91")}, `{templateRef: {name: fix-bug}, parameters: {repo: api, task: "The export drops the last row."}}`)
	a := newPerson("alice")
	a.Grant(requesterRole, wholeCluster)
	t := a.Open("/runs")
	both := func(n string) {
		t.Screenshot("/tmp/wt/lists-" + n + "-d.png")
		t.SetWidth(phoneWidth)
		t.SetDark(true)
		t.Screenshot("/tmp/wt/lists-" + n + "-p.png")
		t.SetWidth(desktopWidth)
		t.SetDark(false)
	}
	both("runs")
	t.Open("/runs?age=24h&q=the")
	t.Click("Age")
	both("menu")
	t.Open("/templates")
	both("templates")
	t.Click("fix-bug")
	t.Choose("repo", "web")
	t.Type("task", "The login fails.")
	t.Type("ref", "a b")
	t.Click("Start the run")
	both("form")
})
