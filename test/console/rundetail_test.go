package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/archive/archivetest"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

func runPagePath(run *v1alpha1.AgentRun) string { return consolepath.Run(run.Namespace, run.Name) }

func runPageState(s runstatus.State) func(*v1alpha1.AgentRun) {
	return func(run *v1alpha1.AgentRun) { runstatus.Set(run, s, time.Now()) }
}

// runPageTurn returns a turn whose one command is allowed and runs.
func runPageTurn(n int, said, command, output string) []journal.Entry {
	id := fmt.Sprint(n, ".1")
	return []journal.Entry{
		{Type: journal.Turn, Turn: n, Text: said, Calls: []journal.ToolCall{{ID: id, Name: "run_command", Arguments: runPageCommand(command)}}},
		{Type: journal.Verdict, Call: id, Action: "allow", Reason: "ToolPolicy/careful gating.default"},
		{Type: journal.Intent, Call: id},
		{Type: journal.Result, Call: id, Text: output},
	}
}

func runPageCommand(command string) string {
	arguments, err := json.Marshal(map[string]string{"command": command})
	Expect(err).NotTo(HaveOccurred())
	return string(arguments)
}

// runPageJournal returns a start and some turns, a second apart and in the past.
func runPageJournal(turns int) []journal.Entry {
	entries := []journal.Entry{{Type: journal.Start, Run: "fix", Model: "custom:test", Text: "Fix the failing test."}}
	for n := 1; n <= turns; n++ {
		entries = append(entries, runPageTurn(n, fmt.Sprintf("Step %d.", n), "make", "ok")...)
	}
	for i := range entries {
		entries[i].Time = time.Now().Add(time.Duration(i-len(entries)) * time.Second)
	}
	return entries
}

// runPageRequest has a person request a run of a new template.
func runPageRequest(creator string) *v1alpha1.AgentRequest {
	GinkgoHelper()
	seedTemplate("triage", "run: {prompt: Triage., "+modelYAML+"}")
	request := &v1alpha1.AgentRequest{ObjectMeta: named("issue"), Spec: v1alpha1.AgentRequestSpec{TemplateRef: v1alpha1.TemplateReference{Name: "triage"}}}
	Expect(clientAs(creator).Create(ctx, request)).To(Succeed())
	return request
}

// runPageRunOf gives a request its run, as the controller would.
func runPageRunOf(request *v1alpha1.AgentRequest, phase v1alpha1.RunPhase) *v1alpha1.AgentRun {
	GinkgoHelper()
	run := seedRun(request.Name, phase, func(run *v1alpha1.AgentRun) {
		run.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(request, v1alpha1.GroupVersion.WithKind(v1alpha1.AgentRequestKind))}
	})
	setStatus(request, func() { request.Status.RunName, request.Status.RunUID, request.Status.Phase = run.Name, run.UID, phase })
	return run
}

var _ = Describe("A run's page", func() {
	It("says why the run is stuck and what to do, and never gives an unknown cost as 0", func() {
		stuck := runstatus.State{Phase: v1alpha1.RunRunning, Reason: v1alpha1.ReasonSecretNotFound, Message: "The Secret key is missing.", Stuck: true}
		run := seedRun("fix", v1alpha1.RunRunning, runPageState(stuck), func(run *v1alpha1.AgentRun) {
			run.Spec.PolicyRef, run.Status.Usage.Turns, run.Status.PendingApproval = &v1alpha1.PolicyReference{Name: "careful"}, 3, "fix-1"
		})
		seedPod(run)
		page := newPerson("alice", viewerRole).Get(runPagePath(run))
		Expect(page.Text).To(ContainSubstring("Stuck: SecretNotFound The Secret key is missing. What to do: Create the Secret"))
		Expect(page.Text).To(And(ContainSubstring("Turns 3 of 50"), ContainSubstring("Cost unknown"), Not(ContainSubstring("$0"))))
		Expect(page.Links()).To(ContainElements(consolepath.Policy(namespace, "careful"), consolepath.Approval(namespace, "fix-1")))
	})

	It("keeps hostile text as text, and gives files as attachments", func() {
		entries := append(runPageJournal(0), runPageTurn(1, hostile, hostile, hostile)...)
		entries = append(entries, journal.Entry{Type: journal.Approval, Call: "1.1", Phase: "Approved", DecidedBy: hostile, Text: hostile})
		name, patch := "out/<script>alert(1)</script>\u202e\r\n.html ", "diff --git a/a b/a\n@@ -0,0 +1 @@\n+"+hostile+"\n"
		run := seedFinishedRun("fix", archived{Journal: entries, Files: map[string]string{name: hostile}, Patch: patch}, func(run *v1alpha1.AgentRun) {
			run.Spec.Prompt, run.Status.Output = hostile, hostile
			run.Status.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, URL: "javascript:alert(4)"}
			run.Status.Changes = &v1alpha1.Changes{NotKept: []v1alpha1.NotKept{{Path: "big.iso", Reason: v1alpha1.NotKeptTooLarge}}, Deleted: []string{"old.txt"}}
		})
		alice, path := newPerson("alice", viewerRole), runPagePath(run)
		for _, query := range []string{"", "?turn=1", "?view=task", "?view=changes", "?view=changes&file=1"} {
			expectHarmless(alice.Get(path + query))
		}
		changes, file := alice.Get(path+"?view=changes"), path+"?download=file&path="+url.QueryEscape(name)
		Expect(changes.Text).To(And(ContainSubstring("Left out big.iso"), ContainSubstring("Deleted old.txt")))
		Expect(changes.Links()).To(ContainElement(file))
		for target, content := range map[string]string{file: hostile, path + "?download=patch": patch, path + "?download=output&turn=1&call=1.1": hostile} {
			download := alice.Get(target)
			Expect(download.HTML).To(Equal(content))
			Expect(download.Header.Get("Content-Disposition")).To(HavePrefix("attachment"))
		}
		Expect(journal.Read(strings.NewReader(alice.Get(path + "?download=journal").HTML))).To(HaveLen(len(entries)))
		files, _ := archivetest.Read([]byte(alice.Get(path + "?download=archive").HTML))
		Expect(files).To(HaveKey(name))
		Expect(alice.Get(path + "?download=file&path=missing").Status).To(Equal(http.StatusNotFound))
		Expect(alice.Get(path + "?turn=x").Status).To(Equal(http.StatusBadRequest))
	})

	It("shows a window of a long run, and cuts long outputs", func() {
		entries := append(runPageJournal(1999), runPageTurn(2000, "Last.", "cat log", strings.Repeat("line\n", 1000)+"the end")...)
		alice, path := newPerson("alice", viewerRole), runPagePath(seedFinishedRun("fix", archived{Journal: entries}))
		page := alice.Get(path)
		Expect(page.Text).To(And(ContainSubstring("Turns 1,981 to 2,000"), Not(ContainSubstring("Step 1980.")), Not(ContainSubstring("line the end"))))
		Expect(page.Links()).To(ContainElements(path+"?to=1980#run-tab", path+"?turn=2000#call-2000.1"))
		Expect(alice.Get(path + "?to=1980").Text).To(ContainSubstring("Turns 1,961 to 1,980"))
		Expect(alice.Get(path + "?turn=2000").Text).To(ContainSubstring("line the end"))
	})

	It("reads only the end of a long log", func() {
		run := seedRun("fix", v1alpha1.RunRunning)
		log := seedPod(run)
		log.lines = [][]byte{[]byte(`{"v":2}` + "\n")} // Reading this line is an error.
		log.Append(runPageJournal(200)...)
		alice := newPerson("alice", approverRole)
		Expect(alice.Get(runPagePath(run)).Text).To(ContainSubstring("Turns 181 to 200"))
		Expect(alice.Get(runPagePath(run) + "?from=0").Text).To(ContainSubstring("this release cannot read"))
	})

	It("fills a rotated log from the snapshot, and shows that while the run is parked", func() {
		run, entries := seedRun("fix", v1alpha1.RunRunning), runPageJournal(6)
		seedPod(run, entries[19:]...)
		alice, path := newPerson("alice", viewerRole), runPagePath(run)
		Expect(alice.Get(path).Text).To(ContainSubstring("Step 6."))
		Expect(alice.Get(path + "?to=5").Text).To(ContainSubstring("The pod's log has lost"))

		seedArchive(run, archived{Journal: entries[:21]})
		setStatus(run, func() { run.Status.Outputs.Snapshot = &v1alpha1.Snapshot{Time: metav1.Now()} })
		Expect(journal.Read(strings.NewReader(alice.Get(path + "?download=journal").HTML))).To(HaveLen(len(entries)))
		Expect(alice.Get(path + "?from=0").Text).To(And(ContainSubstring("Step 1."), ContainSubstring("Step 6."), Not(ContainSubstring("has lost"))))

		setStatus(run, func() { run.Status.AgentID = "" })
		Expect(alice.Get(path).Text).To(And(ContainSubstring("This is its work as stored"), ContainSubstring("Step 5.")))
	})

	It("shows and offers only what the person's rights allow", func() {
		run := seedRun("fix", v1alpha1.RunRunning)
		seedPod(run, runPageJournal(1)...)
		author, path := newPerson("pat", policyAuthorRole), runPagePath(run)
		page := author.Get(path)
		Expect(page.Text).To(And(ContainSubstring("Fix the failing test."), ContainSubstring(`verb "get" on pods/log`), Not(ContainSubstring("Step 1."))))
		Expect(page.Text).NotTo(MatchRegexp("Suspend|Cancel"))
		author.Stream(path)
		Expect(author.Get(path + "?download=journal").Status).To(Equal(http.StatusForbidden))
		Expect(author.Post(path, url.Values{"action": {"cancel"}, "uid": {string(run.UID)}}).Status).To(Equal(http.StatusForbidden))
		Expect(newPerson("nobody").Get(path).Status).To(Equal(http.StatusForbidden))
	})

	It("suspends, resumes and cancels only the run that it showed", func() {
		run, alice := seedRun("fix", v1alpha1.RunPending), newPerson("alice", runnerRole)
		page := alice.Submit(alice.Get(runPagePath(run)), "Suspend", nil)
		Expect(fetch(run).Spec.Suspend).To(BeTrue())
		alice.Submit(page, "Resume", nil)
		Expect(fetch(run).Spec.Suspend).To(BeFalse())

		confirm := alice.Get(runPagePath(run) + "?view=cancel")
		Expect(admin.Delete(ctx, run)).To(Succeed())
		replacement := seedRun("fix", v1alpha1.RunPending)
		refused := alice.Submit(confirm, "Cancel the run", nil)
		Expect(refused.Status).To(Equal(http.StatusConflict))
		direct, err := gatehouse.New(alice.Config, namespace)
		Expect(err).NotTo(HaveOccurred())
		Expect(direct.CancelRun(ctx, run)).To(MatchError(MatchRegexp("(?i)uid")))
		Expect(fetch(replacement).Spec.Cancel).To(BeFalse())
		Expect(alice.Submit(refused, "Cancel the run", nil).Text).To(ContainSubstring("Being cancelled"))
		Expect(fetch(replacement).Annotations).To(HaveKeyWithValue(v1alpha1.CancelledByAnnotation, "alice"))
	})

	It("continues a run once, and keeps a message that is refused", func() {
		run, alice := seedFinishedRun("fix", archived{Journal: runPageJournal(1)}), newPerson("alice", runnerRole)
		form, message := alice.Get(runPagePath(run)+"?view=continue"), url.Values{"message": {"Add a test.\r\nThanks."}}
		Expect(alice.Submit(form, "Start the follow-up", url.Values{"message": {" "}}).Status).To(Equal(http.StatusBadRequest))
		for range 2 {
			next := alice.Submit(form, "Start the follow-up", message)
			Expect(next.Path).To(Equal(consolepath.Run(namespace, "fix-2")))
			Expect(next.Links()).To(ContainElement(runPagePath(run)))
		}
		Expect(fetch(newRun("fix-2")).Spec).To(And(HaveField("Prompt", "Add a test.\nThanks."), HaveField("ContinueFrom.UID", run.UID)))
		taken := alice.Submit(form, "Start the follow-up", url.Values{"message": {hostile}})
		Expect(taken.Status).To(Equal(http.StatusConflict))
		expectHarmless(taken)
	})

	It("follows a run in a browser, and keeps a row open", func() {
		run := seedRun("fix", v1alpha1.RunRunning, runPageState(runstatus.Working))
		log := seedPod(run, runPageJournal(1)...)
		tab := newPerson("alice", runnerRole).Open(runPagePath(run))
		tab.Click("run_command")
		log.Append(runPageTurn(2, "Nearly there.", "make test", "PASS")...)
		Eventually(tab.Text).Should(And(ContainSubstring("Nearly there."), ContainSubstring("ToolPolicy/careful gating.default")))
		tab.ExpectAccessible()

		seedArchive(run, archived{Journal: runPageJournal(3), Files: map[string]string{"out/a.md": "a"}, Patch: "diff --git a/a b/a\n@@ -1 +1 @@\n-old\n+new\n"})
		setStatus(run, func() { run.Status.Phase, run.Status.Output = v1alpha1.RunSucceeded, "It is fixed." })
		Eventually(tab.Text).Should(And(ContainSubstring("It is fixed."), ContainSubstring("Step 3.")))
		tab.Click("Changes")
		Expect(tab.Text()).To(ContainSubstring("-old +new"))
		tab.ExpectAccessible()
		tab.Click("Continue")
		tab.Type("Message", "Add a test.")
		tab.Click("Start the follow-up")
		Expect(tab.Text()).To(ContainSubstring("Started fix-2."))
	})
})

var _ = Describe("A request's page", func() {
	It("says why there is no run, and leads to the run once there is one", func() {
		alice := newPerson("alice", requesterRole)
		request := runPageRequest(alice.Name)
		tab := alice.Open(consolepath.Request(namespace, request.Name))
		setStatus(request, func() {
			full := runstatus.State{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonQuotaExceeded, Message: "No room.", Stuck: true}
			full.SetConditions(&request.Status.Conditions, 1, time.Now())
		})
		Eventually(tab.Text).Should(ContainSubstring("Stuck: QuotaExceeded No room."))
		run := runPageRunOf(request, v1alpha1.RunPending)
		Eventually(tab.Path).Should(Equal(runPagePath(run)))
	})

	DescribeTable("lets only its creator cancel it", func(hasRun bool) {
		alice, bob := newPerson("alice", requesterRole), newPerson("bob", requesterRole)
		request := runPageRequest(alice.Name)
		if hasRun {
			runPageRunOf(request, v1alpha1.RunPending)
		}
		path := consolepath.Request(namespace, request.Name)
		Expect(bob.Get(path).Text).NotTo(ContainSubstring("Cancel"))
		Expect(alice.Get(path).Text).To(And(ContainSubstring("Cancel…"), Not(ContainSubstring("Suspend"))))
		confirm, label := alice.Get(path+"?view=cancel"), map[bool]string{true: "Cancel the run", false: "Cancel the request"}[hasRun]
		Expect(bob.Submit(confirm, label, nil).Status).To(Equal(http.StatusForbidden))
		Expect(fetch(request).Spec.Cancel).To(BeFalse())
		alice.Submit(confirm, label, nil)
		Expect(fetch(request).Spec.Cancel).To(BeTrue())
	}, Entry("before it has a run", false), Entry("on its run's page", true))

	It("is continued by one new request of its creator", func() {
		alice := newPerson("alice", requesterRole)
		run := runPageRunOf(runPageRequest(alice.Name), v1alpha1.RunSucceeded)
		seedArchive(run, archived{Journal: runPageJournal(1)})
		Expect(newPerson("bob", runnerRole).Get(runPagePath(run) + "?view=continue").Text).To(ContainSubstring("Only the creator of the request"))
		form := alice.Get(runPagePath(run) + "?view=continue")
		for range 2 {
			Expect(alice.Submit(form, "Start the follow-up", url.Values{"message": {"More."}})).To(HaveField("Path", consolepath.Request(namespace, "issue-2")))
		}
		var requests v1alpha1.AgentRequestList
		Expect(admin.List(ctx, &requests, client.InNamespace(namespace))).To(Succeed())
		Expect(requests.Items).To(HaveLen(2))
		Expect(requests.Items[1].Spec.ContinueFrom).To(Equal(&v1alpha1.RequestFollowUp{Request: "issue", RunUID: run.UID, Message: "More."}))

		By("offering no follow-up that the template would refuse")
		template, path := fetch(&v1alpha1.AgentTemplate{ObjectMeta: named("triage")}), runPagePath(run)
		Expect(alice.Get(path).Text).To(ContainSubstring("Continue…"))
		template.Spec.ForbidFollowUps = true
		Expect(admin.Update(ctx, template)).To(Succeed())
		Expect(alice.Get(path).Text).NotTo(ContainSubstring("Continue…"))
		Expect(alice.Submit(form, "Start the follow-up", url.Values{"message": {"My words."}}).Text).To(MatchRegexp("forbids follow-ups.*My words."))
		Expect(admin.Delete(ctx, template)).To(Succeed())
		Expect(alice.Get(path + "?view=continue").Text).To(ContainSubstring("The template triage was deleted"))
	})
})
