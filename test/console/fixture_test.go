package console_test

import (
	"net/http"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("The fixture", func() {
	It("seeds what the real client can read and decide", func() {
		alice, err := gatehouse.New(newPerson("alice", approverRole, viewerRole).Config, namespace)
		Expect(err).NotTo(HaveOccurred())
		textsOf := func(run *v1alpha1.AgentRun) (texts []string) {
			Expect(alice.Journal(ctx, run, func(e journal.Entry) error {
				texts = append(texts, e.Text)
				return nil
			})).To(Succeed())
			return texts
		}
		start := journal.Entry{Type: journal.Start, Text: hostile}
		Expect(textsOf(seedFinishedRun("done", archived{Journal: []journal.Entry{start}, Files: map[string]string{"out/a": "a"}}))).To(Equal([]string{hostile}))

		batch, runs := seedBatch("nightly", []v1alpha1.RunPhase{v1alpha1.RunRunning, v1alpha1.RunFailed})
		Expect(alice.BatchRuns(ctx, batch)).To(HaveLen(2))
		seedPod(runs[0], start).Append(journal.Entry{Type: journal.Turn, Text: "Hello."})
		Expect(textsOf(runs[0])).To(Equal([]string{hostile, "Hello."}))

		approval := seedApproval(runs[0], "run_command", `{"command": "make"}`)
		Expect(alice.Decide(ctx, approval, gatehouse.Decision{Decision: v1alpha1.DecisionApprove})).To(Succeed())
		Expect(fetch(approval).Spec.DecidedBy).To(Equal("alice"))
		Expect(seedPolicy("careful", "profile: coding").UID).NotTo(BeEmpty())
	})
})

var _ = Describe("The frame", func() {
	It("says that a page does not exist, and signs a person out", func() {
		alice := newPerson("alice")
		page := alice.Get("/nowhere")
		Expect(page.Status).To(Equal(http.StatusNotFound))
		Expect(page.Text).To(ContainSubstring("Signed in as alice"))
		Expect(alice.Submit(page, "Sign out", nil).Text).To(ContainSubstring("You are signed out"))
		Expect(alice.Get("/nowhere").Status).To(Equal(http.StatusUnauthorized))
	})

	It("works in a browser, and is accessible", func() {
		tab := newPerson("alice").Open("/nowhere")
		tab.Press(kb.Tab)
		Expect(tab.Focused()).To(Equal("Skip to the content"))
		tab.Type("Namespace", "other")
		tab.Press(kb.Enter)
		Expect(tab.Path()).To(Equal("/nowhere?namespace=other"))
		Expect(tab.Value("Namespace")).To(Equal("other"))
		tab.Click("alice")
		tab.ExpectAccessible()
		tab.Click("Sign out")
		Expect(tab.Text()).To(ContainSubstring("You are signed out"))
	})
})
