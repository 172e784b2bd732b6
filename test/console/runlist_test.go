package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// runlistNames returns the names of the runs and the requests that a page links to.
func runlistNames(page *response) (names []string) {
	for _, link := range page.Links() {
		if strings.HasPrefix(link, "/runs/") || strings.HasPrefix(link, "/requests/") {
			names = append(names, path.Base(link))
		}
	}
	return names
}

func runlistState(reason, message string, stuck bool) func(*v1alpha1.AgentRun) {
	return func(run *v1alpha1.AgentRun) {
		runstatus.Set(run, runstatus.State{Phase: run.Status.Phase, Reason: reason, Message: message, Stuck: stuck}, time.Now())
	}
}

func runlistPullRequest(address string) func(*v1alpha1.AgentRun) {
	return func(run *v1alpha1.AgentRun) {
		run.Status.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, Number: 12, URL: address}
	}
}

var _ = Describe("The list of runs", func() {
	It("says why a run is stuck or failed and what it cost, and keeps hostile text harmless", func() {
		seedRun("stuck", v1alpha1.RunPending, runlistState(v1alpha1.ReasonSecretNotFound, "The Secret key does not exist.", true))
		seedRun("failed", v1alpha1.RunFailed, runlistState(v1alpha1.ReasonNotDone, hostile, false), runlistPullRequest("javascript:alert(1)"), func(run *v1alpha1.AgentRun) {
			run.Spec.Prompt, run.Status.Usage.Turns = hostile, 3
		})
		seedRun("done", v1alpha1.RunSucceeded, runlistPullRequest("https://git.example.com/pulls/12"), func(run *v1alpha1.AgentRun) {
			run.Status.Usage.Turns, run.Status.Usage.Cost = 3, "0.4249"
		})
		page := newPerson("alice", viewerRole).Get("/runs?namespace=" + namespace)
		expectHarmless(page)
		Expect(page.Text).To(And(
			ContainSubstring("Pending Stuck stuck Fix the failing test. SecretNotFound: The Secret key does not exist. carol"),
			ContainSubstring("3 min $0.42"), ContainSubstring("3 min unknown"), Not(ContainSubstring("$0.00"))))
		Expect(page.Links()).To(ContainElement("https://git.example.com/pulls/12"))
	})

	It("searches exactly as much of a prompt as it says", func() {
		seedRun("long", v1alpha1.RunRunning, func(run *v1alpha1.AgentRun) {
			run.Spec.Prompt = strings.Repeat("é", index.MaxPrompt-len("Within")) + "WithinBeyond"
		})
		alice := newPerson("alice", viewerRole)
		Expect(runlistNames(alice.Get("/runs?q=within"))).To(ConsistOf("long"))
		Expect(alice.Get("/runs?q=withinb").Text).To(And(ContainSubstring("No run matches"), ContainSubstring("first 1,000 characters")))
	})

	It("pages, keeps its filters, and names a filter that is wrong", func() {
		for i := range 51 {
			run := newRun(fmt.Sprint("run-", i))
			run.Labels = map[string]string{"team": "web"}
			Expect(manager.Create(ctx, run)).To(Succeed())
		}
		alice := newPerson("alice", viewerRole)
		first := alice.Submit(alice.Get("/runs?phase=Pending"), "Search", url.Values{"labels": {"team=web"}})
		const next = "/runs?labels=team%3Dweb&page=2&phase=Pending&q="
		Expect(first.Links()).To(ContainElement(next))
		Expect(runlistNames(first)).To(HaveLen(50))
		Expect(runlistNames(alice.Get(next))).To(HaveExactElements(Not(BeElementOf(runlistNames(first)))))

		wrong := alice.Get("/runs?q=kept&labels=" + url.QueryEscape(hostile))
		Expect(wrong.Status).To(Equal(http.StatusBadRequest))
		Expect(wrong.HTML).To(And(ContainSubstring(`value="kept"`), ContainSubstring("write it as for kubectl"), Not(ContainSubstring("<script>alert"))))
	})

	It("lists a request that has no run, for those who may list requests", func() {
		seedTemplate("fix", `{parameters: {properties: {task: {type: string}}}, run: {prompt: "{{ params.task }}", `+modelYAML+`}}`)
		request := seedYAML(&v1alpha1.AgentRequest{ObjectMeta: named("refused")}, `{templateRef: {name: fix}, parameters: {task: "Mend the <login> `+strings.Repeat("x", 2000)+`"}}`)
		alice := newPerson("alice", viewerRole)
		stream := alice.Stream("/runs")
		setStatus(request, func() {
			request.Status.Phase = v1alpha1.RunFailed
			runstatus.State{Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonRunRefused, Message: "Over quota."}.SetConditions(&request.Status.Conditions, 1, time.Now())
		})
		Eventually(stream.Changed).Should(Receive())
		Eventually(alice.Get).WithArguments("/runs?phase=Failed&template=fix&q=%3Clogin").Should(And(
			HaveField("Text", ContainSubstring("RunRefused: Over quota.")),
			HaveField("Links()", ContainElement(consolepath.Request(namespace, "refused")))))

		approver := newPerson("bob", approverRole)
		stream = approver.Stream("/runs")
		seedRun("new", v1alpha1.RunRunning)
		Eventually(stream.Changed).Should(Receive())
		Eventually(func() []string { return runlistNames(approver.Get("/runs")) }).Should(ConsistOf("new"))
		Expect(approver.Get("/runs").Text).To(And(ContainSubstring("Requests that have no run are not listed"), Not(ContainSubstring("Start from a template"))))
	})

	It("shows each person only the namespaces that they may list", func() {
		other := newNamespace()
		seedRun("here", v1alpha1.RunRunning)
		seedRun("there", v1alpha1.RunRunning, func(run *v1alpha1.AgentRun) { run.Namespace = other })
		alice, lead := newPerson("alice", viewerRole), newPerson("lead")
		lead.Grant(viewerRole, wholeCluster)
		Expect(runlistNames(lead.Get("/runs"))).To(ConsistOf("here", "there"))
		Expect(runlistNames(alice.Get("/runs"))).To(ConsistOf("here"))
		Expect(alice.Get("/runs?namespace=" + other)).To(And(HaveField("Status", http.StatusForbidden), HaveField("Text", ContainSubstring("gatehouse-viewer"))))
	})

	It("is searched and filtered in a browser, follows changes, and is accessible", func() {
		seedBatch("nightly", []v1alpha1.RunPhase{v1alpha1.RunSucceeded, v1alpha1.RunFailed})
		seedRun(strings.Repeat("n", 63), v1alpha1.RunPending, runlistState(v1alpha1.ReasonSecretNotFound, hostile, true))
		tab := newPerson("alice", viewerRole).Open("/runs")
		tab.Type("Search runs", "ITEM-1")
		tab.Click("Batch")
		seedRun("latest", v1alpha1.RunRunning)
		Eventually(tab.Text).Should(And(ContainSubstring("latest"), ContainSubstring("All 4")))
		Expect(tab.Value("Search runs")).To(Equal("ITEM-1"))
		tab.ExpectAccessible()

		tab.Click("nightly 2")
		tab.Type("Search runs", "ITEM-1")
		tab.Press(kb.Enter)
		Expect(tab.Path()).To(Equal("/runs?batch=nightly&q=ITEM-1&labels="))
		Expect(tab.Text()).To(And(ContainSubstring("Fix item-1."), Not(ContainSubstring("Fix item-0."))))
	})
})
