package console_test

import (
	"io"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// listPages each show the name of something that seedTeam creates.
var listPages = []string{
	consolepath.Inbox, consolepath.Runs, consolepath.Templates, consolepath.Batches, consolepath.Schedules, consolepath.Policies, consolepath.Overview,
}

// seedTeam creates an object of each kind in a namespace, with a word in its name and in its text. It returns their pages.
func seedTeam(in, word string) (pages []string) {
	GinkgoHelper()
	defer func(own string) { namespace = own }(namespace)
	namespace = in
	run := seedRun(word, v1alpha1.RunAwaitingApproval, func(run *v1alpha1.AgentRun) {
		run.Spec.Prompt = word + "-text"
		run.Status.VerdictsByRule = []v1alpha1.RuleVerdicts{{Policy: "ToolPolicy/" + word, Rule: word + "-text", Verdicts: v1alpha1.Verdicts{Approve: 1}}}
	})
	approval := seedApproval(run, "run_command", `{"command": "echo `+word+`-text"}`)
	seedBatch(word, []v1alpha1.RunPhase{v1alpha1.RunRunning}, func(b *v1alpha1.AgentBatch) { b.Spec.Items[0]["name"] = word + "-text" })
	spec := "{prompt: " + word + "-text, " + modelYAML + "}"
	seedTemplate(word, "{description: "+word+"-text, run: "+spec+"}")
	seedSchedule(word, "{schedule: '0 3 * * *', runTemplate: {spec: "+spec+"}}")
	seedPolicy(word, "{profile: coding, gating: {rules: [{tools: [write_file], action: block, message: "+word+"-text}]}}")
	return []string{
		consolepath.Approval(in, approval.Name), consolepath.Run(in, word), consolepath.Batch(in, word),
		consolepath.Template(in, word), consolepath.Schedule(in, word), consolepath.Policy(in, word),
	}
}

var _ = Describe("Safety between people", func() {
	It("shows each person only their own namespace, though the other has just read the same lists", func() {
		theirs := newNamespace()
		seedTeam(namespace, "apricot")
		bobsPages := seedTeam(theirs, "blueberry")
		alice, bob, lead := newPerson("alice", viewerRole, approverRole), newPerson("bob"), newPerson("lead")
		bob.Grant(viewerRole, theirs)
		bob.Grant(approverRole, theirs)
		lead.Grant(viewerRole, wholeCluster)
		lead.Grant(approverRole, wholeCluster)

		for _, path := range listPages {
			By(path)
			Expect(lead.Get(path).Text).To(And(ContainSubstring("apricot"), ContainSubstring("blueberry")))
			Expect(bob.Get(consolepath.InNamespace(path, theirs)).Text).To(ContainSubstring("blueberry"))
			Expect(alice.Get(path).HTML).To(And(ContainSubstring("apricot"), Not(ContainSubstring("blueberry")), Not(ContainSubstring(theirs))))
			Expect(bob.Get(path).HTML).To(And(ContainSubstring("blueberry"), Not(ContainSubstring("apricot"))))
		}
		for _, path := range listPages {
			Expect(alice.Get(consolepath.InNamespace(path, theirs)).HTML).NotTo(ContainSubstring("blueberry"), path)
		}
		for _, path := range bobsPages {
			Expect(bob.Get(path).Status).To(Equal(http.StatusOK), path)
			page := alice.Get(path)
			Expect(page.Status).To(Equal(http.StatusForbidden), path)
			Expect(page.HTML).NotTo(ContainSubstring("blueberry-text"), path)
		}
	})

	It("sends no event about what a person may not read", func() {
		theirs := newNamespace()
		bobsPages := seedTeam(theirs, "blueberry")
		alice, bob, stranger := newPerson("alice", approverRole), newPerson("bob"), newPerson("stranger")
		bob.Grant(approverRole, theirs)
		inbox := consolepath.InNamespace(consolepath.Inbox, theirs)
		// The pages are read first, as the arrival of a list is an event too.
		alice.Get(inbox)
		alice.Get(consolepath.Inbox)
		bob.Get(inbox)
		alices, bobs := alice.Stream(consolepath.Inbox), bob.Stream(inbox)
		seedApproval(seedRun("later", v1alpha1.RunRunning, func(run *v1alpha1.AgentRun) { run.Namespace = theirs }), "run_command", `{"command": "make"}`)
		Eventually(bobs.Changed).Should(Receive())
		Consistently(alices.Changed, "400ms").ShouldNot(Receive())

		for _, path := range listPages {
			bobsPages = append(bobsPages, consolepath.InNamespace(path, theirs))
		}
		stranger.Client().Timeout = 20 * time.Second // Each stream must end.
		for _, path := range bobsPages {
			// For a person who may not list them, these two send events by the clock, whatever changes.
			if strings.HasPrefix(path, consolepath.Batches) || strings.HasPrefix(path, consolepath.Schedules) {
				continue
			}
			By(path)
			Expect(stranger.Do(newStreamRequest(path)).HTML).NotTo(Or(MatchRegexp(`(?m)^data:`), ContainSubstring("blueberry-text")))
		}
	})

	It("stops showing what it has cached as soon as a right is revoked", func() {
		pages := seedTeam(namespace, "apricot")
		alice := newPerson("alice")
		revokeViewer, revokeApprover := alice.Grant(viewerRole, namespace), alice.Grant(approverRole, namespace)
		for _, path := range append(pages, listPages...) {
			Expect(alice.Get(path).Text).To(ContainSubstring("apricot"), path)
		}
		revokeViewer()
		revokeApprover()
		for _, path := range listPages {
			Expect(alice.Get(path).HTML).NotTo(ContainSubstring("apricot"), path)
			Expect(alice.Get(consolepath.InNamespace(path, namespace)).HTML).NotTo(ContainSubstring("apricot"), path)
		}
		for _, path := range pages {
			Expect(alice.Get(path).Status).To(Equal(http.StatusForbidden), path)
		}
	})
})

var _ = Describe("Safety of a session", func() {
	It("ends a person's streams when they sign out, and nobody else's", func() {
		alice, bob := newPerson("alice", viewerRole), newPerson("bob", viewerRole)
		inbox, runs, bobs := alice.Stream(consolepath.Inbox), alice.Stream(consolepath.Runs), bob.Stream(consolepath.Runs)
		alice.Post("/signout", nil)
		Eventually(inbox.Changed).Should(BeClosed())
		Eventually(runs.Changed).Should(BeClosed())
		Expect(alice.Do(newStreamRequest(consolepath.Runs)).Status).To(Equal(http.StatusUnauthorized))

		seedRun("later", v1alpha1.RunRunning)
		Eventually(bobs.Changed).Should(Receive())
	})

	It("ends a stream at the session's deadline", func() {
		alice := newPerson("alice", viewerRole)
		alice.SessionLifetime = 300 * time.Millisecond
		// On a busy machine the session may end before the stream opens.
		Eventually(func(g Gomega) {
			alice.SessionLifetime *= 2
			alice.SignIn()
			answer, err := alice.Client().Do(newStreamRequest(consolepath.Runs))
			g.Expect(err).NotTo(HaveOccurred())
			defer func() { _ = answer.Body.Close() }()
			g.Expect(io.ReadAll(answer.Body)).To(ContainSubstring("data: changed"))
		}).Should(Succeed())
		Expect(alice.Get(consolepath.Runs).Status).To(Equal(http.StatusUnauthorized))
	})
})
