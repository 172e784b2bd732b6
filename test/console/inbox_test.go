package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

type inboxChange = func(*v1alpha1.ApprovalRequest)

func inboxSeed(run *v1alpha1.AgentRun, toolName string, arguments map[string]any, changes ...inboxChange) *v1alpha1.Approval {
	GinkgoHelper()
	encoded, err := json.Marshal(arguments)
	Expect(err).NotTo(HaveOccurred())
	return seedApproval(run, toolName, string(encoded), func(a *v1alpha1.Approval) {
		for _, change := range changes {
			change(&a.Spec.Request)
		}
	})
}

func inboxCommand(run *v1alpha1.AgentRun, command string, changes ...inboxChange) *v1alpha1.Approval {
	GinkgoHelper()
	return inboxSeed(run, tool.RunCommand, map[string]any{"command": command, "timeout_seconds": 60}, changes...)
}

// inboxAlike seeds the same command in some runs of one batch.
func inboxAlike(count int, changes ...inboxChange) (alike []*v1alpha1.Approval, runs []*v1alpha1.AgentRun) {
	GinkgoHelper()
	_, runs = seedBatch("nightly", slices.Repeat([]v1alpha1.RunPhase{v1alpha1.RunAwaitingApproval}, count))
	for _, run := range runs {
		alike = append(alike, inboxCommand(run, "npm install", changes...))
	}
	return alike, runs
}

func inboxPath(a *v1alpha1.Approval) string { return consolepath.Approval(a.Namespace, a.Name) }

func inboxExpiresIn(d time.Duration) inboxChange {
	return func(r *v1alpha1.ApprovalRequest) { r.ExpiresAt = metav1.NewTime(time.Now().Add(d)) }
}

func inboxAsks(text string, options ...string) inboxChange {
	return func(r *v1alpha1.ApprovalRequest) {
		r.Summary, r.Question = text, &v1alpha1.Question{Text: text, Options: options}
	}
}

func inboxRejectAsBob(a *v1alpha1.Approval) {
	GinkgoHelper()
	bob, err := gatehouse.New(configAs("bob", "system:masters"), a.Namespace)
	Expect(err).NotTo(HaveOccurred())
	Expect(bob.Decide(ctx, a, gatehouse.Decision{Decision: v1alpha1.DecisionReject, Comment: "Not today."})).To(Succeed())
}

func inboxReplace(a *v1alpha1.Approval) {
	GinkgoHelper()
	Expect(admin.Delete(ctx, a)).To(Succeed())
	Expect(manager.Create(ctx, &v1alpha1.Approval{ObjectMeta: named(a.Name), Spec: v1alpha1.ApprovalSpec{Request: a.Spec.Request}})).To(Succeed())
}

func inboxAwaitButtons(t *tab) {
	GinkgoHelper()
	Eventually(func() bool { return evaluate[bool](t, `!document.querySelector("[data-decides][aria-disabled]")`) }).Should(BeTrue())
}

type inboxCounter struct {
	http.RoundTripper
	requests *atomic.Int32
}

func (c inboxCounter) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.RoundTripper.RoundTrip(r)
}

var _ = Describe("The inbox", func() {
	var (
		ann *person
		run *v1alpha1.AgentRun
	)
	BeforeEach(func() {
		ann, run = newPerson("ann", approverRole), seedRun("fix", v1alpha1.RunAwaitingApproval)
	})
	expectPending := func(a *v1alpha1.Approval) {
		GinkgoHelper()
		Expect(fetch(a).Spec.Decision).To(BeEmpty())
	}

	It("lists the most urgent first, groups alike calls, and sets apart what is for others", func() {
		Expect(ann.Get("/inbox").Text).To(ContainSubstring("Nothing waits for you"))
		changes := ann.Stream("/inbox")
		inboxCommand(run, "later", inboxExpiresIn(3*time.Hour))
		inboxCommand(run, "soon", inboxExpiresIn(5*time.Minute))
		inboxCommand(run, "overdue", inboxExpiresIn(-time.Minute))
		inboxAlike(2)
		inboxCommand(run, "theirs", func(r *v1alpha1.ApprovalRequest) { r.Approvers = &v1alpha1.Approvers{Groups: []string{"sre"}} })
		inboxCommand(run, "own", func(r *v1alpha1.ApprovalRequest) { r.ExcludedApprover = "ann" })
		inboxCommand(run, "again", func(r *v1alpha1.ApprovalRequest) { r.Required, r.ApprovedBy = 2, []string{"ann"} })
		Eventually(changes.Changed).Should(Receive())
		Eventually(func() string { return ann.Get("/inbox").Text }).Should(ContainSubstring("For others 3"))

		page := ann.Get("/inbox")
		Expect(page.HTML).To(ContainSubstring("<title>(4) Inbox"))
		Expect(page.Text).To(MatchRegexp(`soon.*2 alike npm install.*later`))
		Expect(page.Text).NotTo(MatchRegexp(`overdue|theirs|again`))
		Expect(ann.Get("/inbox?for=others").Text).To(And(ContainSubstring("Only these may decide: group sre"),
			ContainSubstring("forbids self-approval"), ContainSubstring("already approved"), ContainSubstring("1 of 2 approvals")))
		Expect(newPerson("vic", viewerRole).Get("/inbox?for=others").Text).To(And(ContainSubstring("For others 7"), ContainSubstring("may not patch")))
		Expect(newPerson("nobody").Get("/inbox").Status).To(Equal(http.StatusForbidden))
	})

	It("pages a long queue with no request for each row", func() {
		for i := range 52 {
			inboxCommand(run, fmt.Sprint("step-", i), inboxExpiresIn(time.Duration(i+1)*time.Hour))
		}
		var requests atomic.Int32
		ann.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return inboxCounter{next, &requests} })
		Expect(ann.Get("/inbox").Text).To(And(ContainSubstring("1 to 50 of 52"), Not(ContainSubstring("step-50"))))
		Expect(ann.Get("/inbox?page=2").Text).To(ContainSubstring("step-51"))
		Expect(requests.Load()).To(BeNumerically("<", 20))
	})

	It("shows all that a decision needs, approves for the run, and then is the record", func() {
		a := inboxCommand(run, "rm -r build", func(r *v1alpha1.ApprovalRequest) {
			r.Context.ModelSaid, r.Context.Repository, r.RunScope, r.Required = "The cache is stale.", "https://git.invalid/shop", "later calls of rm", 2
			r.Rules[0].Message = "Deleting needs a look."
			r.Rehearsal = &v1alpha1.Rehearsal{Completed: true, Message: "It exited with 0.", Deleted: []string{"build/a.o"}}
		})
		page := ann.Get(inboxPath(a))
		for _, shown := range []string{
			"Fix the failing test.", "carol", "https://git.invalid/shop", "rm -r build", "timeout_seconds: 60", "The cache is stale.", "Deleting needs a look.",
			"deleted build/a.o", "0 of 2", "Expires in", "also covers later calls of rm",
		} {
			Expect(page.Text).To(ContainSubstring(shown))
		}
		Expect(page.Links()).To(ContainElement(consolepath.Run(namespace, "fix")))

		done := ann.Submit(page, "Approve for the run", url.Values{"comment": {"Fine.\r\nGo on."}})
		Expect(done.Path).To(Equal("/inbox"))
		Expect(done.Text).To(And(ContainSubstring("Approved for the run: rm -r build"), ContainSubstring("approval 1 of 2")))
		Expect(done.HTML).NotTo(ContainSubstring(`name="action"`))
		Expect(fetch(a).Spec).To(And(HaveField("DecidedBy", "ann"), HaveField("Scope", v1alpha1.ScopeRun), HaveField("Comment", "Fine.\nGo on.")))

		Expect(ann.Submit(page, "Approve", nil).Status).To(Equal(http.StatusConflict))
		record := ann.Get(inboxPath(a))
		Expect(record.Text).To(And(ContainSubstring("Approved for the run by ann"), ContainSubstring("Fine. Go on."), ContainSubstring("rm -r build")))
		Expect(record.Buttons()).NotTo(ContainElement(MatchRegexp("Approve|Reject")))
	})

	It("offers only what the person may do, and admission refuses the rest", func() {
		a := inboxCommand(run, "ls", func(r *v1alpha1.ApprovalRequest) { r.ExcludedApprover = "ann" })
		Expect(newPerson("vic", viewerRole).Get(inboxPath(a)).Buttons()).NotTo(ContainElement(MatchRegexp("Approve|Reject|Edit")))
		page := ann.Get(inboxPath(a))
		Expect(page.Buttons()).NotTo(ContainElement(MatchRegexp("Approve|Edit")))
		Expect(ann.Submit(page, "Reject", url.Values{"action": {"approve"}}).Text).To(ContainSubstring("ask someone else"))
		expectPending(a)
		Expect(ann.Submit(page, "Reject", url.Values{"comment": {"Use out/."}}).Text).To(ContainSubstring("Rejected: ls"))
		Expect(fetch(a).Spec).To(And(HaveField("Decision", v1alpha1.DecisionReject), HaveField("Comment", "Use out/.")))
	})

	It("decides nothing on a form that does not fit, and keeps the comment", func() {
		a := inboxCommand(run, "ls")
		page := ann.Get(inboxPath(a))
		for _, wrong := range []url.Values{
			{"digest": {"sha256:other"}}, {"digest": nil}, {"action": nil}, {"action": {"approve-run"}}, {"action": {"answer"}},
			{"action": {"approve-edit"}}, {"action": {"approve-edit"}, "edited": {"null"}}, {"comment": {"My words." + strings.Repeat("é", 8192)}},
		} {
			wrong.Add("comment", "My words.")
			refused := ann.Submit(page, "Approve", wrong)
			Expect(refused).To(And(HaveField("Status", http.StatusBadRequest), HaveField("Text", ContainSubstring("My words."))), "%.40v", wrong)
		}
		Expect(ann.Submit(page, "Approve", url.Values{"uid": nil}).Status).To(Equal(http.StatusBadRequest))
		expectPending(a)
	})

	It("approves large arguments only from a page that showed them", func() {
		a := inboxCommand(run, "echo whole", func(r *v1alpha1.ApprovalRequest) {
			r.Arguments.Raw, r.Summary = []byte(`{"command": "echo [cut]"}`), "echo"
			r.ExactArguments = &v1alpha1.ExactArguments{Message: "They are cut.", ConfigMaps: []string{"args"}}
		})
		unseen := ann.Get(inboxPath(a))
		Expect(unseen.Text).To(ContainSubstring("cannot be approved unseen"))
		Expect(unseen.Buttons()).NotTo(ContainElement(MatchRegexp("Approve|Edit")))
		Expect(ann.Submit(unseen, "Reject", url.Values{"action": {"approve"}, "digest": {a.Spec.Request.ArgumentsDigest}}).Status).To(Equal(http.StatusBadRequest))

		exact := map[string][]byte{v1alpha1.OutputPartKey: []byte(`{"command": "echo whole", "timeout_seconds": 60}`)}
		Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("args"), BinaryData: exact})).To(Succeed())
		seen := ann.Submit(unseen, "Reject", url.Values{"action": {"approve"}})
		Expect(seen.Text).To(And(ContainSubstring("Nothing was approved"), ContainSubstring("echo whole")))
		expectPending(a)
		ann.Submit(seen, "Approve", nil)
		Expect(fetch(a).Spec.Decision).To(Equal(v1alpha1.DecisionApprove))
	})

	DescribeTable("says why a decision came too late, and keeps what was typed", func(end func(*v1alpha1.Approval), reason string) {
		a := inboxCommand(run, "ls")
		review := ann.Submit(ann.Get(inboxPath(a)+"?edit=true"), "Review the edit", url.Values{"command": {"ls -l out"}, "comment": {"My words."}})
		end(a)
		late := ann.Submit(review, "Approve the edit", nil)
		Expect(late.Status).To(Equal(http.StatusConflict))
		Expect(late.Text).To(And(ContainSubstring(reason), ContainSubstring("My words."), ContainSubstring("ls -l out")))
		var all v1alpha1.ApprovalList
		Expect(admin.List(ctx, &all)).To(Succeed())
		Expect(all.Items).NotTo(ContainElement(HaveField("Spec.DecidedBy", "ann")))
	},
		Entry("someone was faster", inboxRejectAsBob, "Rejected by bob"),
		Entry("it expired", func(a *v1alpha1.Approval) { setStatus(a, func() { a.Status.Phase = v1alpha1.ApprovalExpired }) }, "Expired"),
		Entry("it was deleted", func(a *v1alpha1.Approval) { Expect(admin.Delete(ctx, a)).To(Succeed()) }, "was deleted"),
		Entry("it was replaced", inboxReplace, "was replaced"),
	)

	Describe("edits", func() {
		BeforeEach(func() {
			seedPolicy("careful", `{profile: coding, gating: {default: approve, rules: [{tools: [write_file], action: block}]}}`)
			run = seedRun("edited", v1alpha1.RunAwaitingApproval, func(r *v1alpha1.AgentRun) { r.Spec.PolicyRef = &v1alpha1.PolicyReference{Name: "careful"} })
		})

		It("a command as a command, and approves exactly what it showed", func() {
			a := inboxCommand(run, "\nrm -r build")
			editor := ann.Submit(ann.Get(inboxPath(a)), "Edit first", url.Values{"comment": {"Narrower."}})
			Expect(ann.Submit(editor, "Review the edit", nil).Text).To(ContainSubstring("changes nothing"))
			Expect(ann.Submit(editor, "Review the edit", url.Values{"command": {""}}).Status).To(Equal(http.StatusBadRequest))
			review := ann.Submit(editor, "Review the edit", url.Values{"command": {"echo '\u202e<a>'\r\nls"}})
			Expect(review.Text).To(ContainSubstring(`runs instead of the call above Command echo '\u202e<a>' ls`))
			expectPending(a)
			By("going back, where only YAML can hold the hidden character")
			review = ann.Submit(ann.Submit(review, "Change the edit", nil), "Review the edit", nil)
			Expect(ann.Submit(review, "Approve the edit", nil).Text).To(ContainSubstring("Approved as edited"))
			Expect(fetch(a).Spec.EditedArguments.Raw).To(MatchJSON(`{"command": "echo '\u202e<a>'\nls", "timeout_seconds": 60}`))
			Expect(fetch(a).Spec.Comment).To(Equal("Narrower."))
		})

		It("all arguments as YAML or JSON, and keeps an edit that is refused", func() {
			a := inboxCommand(run, "ls")
			editor := ann.Submit(ann.Get(inboxPath(a)+"?edit=true"), "Edit all arguments", url.Values{"command": {"pwd"}})
			Expect(editor.Text).To(ContainSubstring(`command: "pwd" timeout_seconds: 60`))
			Expect(ann.Submit(editor, "Review the edit", url.Values{"arguments": {"command: [ls"}}).Text).To(MatchRegexp(`not valid.*command: \[ls`))
			Expect(ann.Submit(editor, "Review the edit", url.Values{"arguments": {`{"command": "ls", "timeout_seconds": 5}`}}).Text).To(ContainSubstring("timeout_seconds: 5"))

			write := inboxSeed(run, tool.WriteFile, map[string]any{"path": "a.txt", "content": "one"})
			review := ann.Submit(ann.Get(inboxPath(write)+"?edit=true"), "Review the edit", url.Values{"arguments": {"path: a.txt\r\ncontent: two"}})
			refused := ann.Submit(review, "Approve the edit", nil)
			Expect(refused.Text).To(MatchRegexp(`the edited call is blocked.*content: "two"`))
			expectPending(write)
		})

		It("only the title and the description of a pull request", func() {
			a := inboxSeed(run, tool.Publish, map[string]any{"base": "main", "title": "Fix", "description": "Why.", "changed": 1}, func(r *v1alpha1.ApprovalRequest) {
				r.Preview = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new\n"
			})
			editor := ann.Get(inboxPath(a) + "?edit=true")
			Expect(editor.HTML).To(ContainSubstring(`diff-added">+new`))
			Expect(ann.Submit(editor, "Review the edit", url.Values{"title": {" "}}).Text).To(ContainSubstring("title must be one line"))
			review := ann.Submit(editor, "Review the edit", url.Values{"title": {"Fix the cart"}, "arguments": {"base: release"}})
			ann.Submit(review, "Approve the edit", nil)
			Expect(fetch(a).Spec.EditedArguments.Raw).To(MatchJSON(`{"base": "main", "title": "Fix the cart", "description": "Why.", "changed": 1}`))
		})
	})

	It("leads from a diff that is cut to the whole patch", func() {
		seedArchive(run, archived{Patch: "diff --git a/x b/x\n@@ -0,0 +1 @@\n+the rest\n"})
		a := inboxSeed(run, tool.Publish, map[string]any{"base": "main", "title": "Fix", "changed": 1}, func(r *v1alpha1.ApprovalRequest) {
			r.Preview = "[cut: of 1 files]\n"
		})
		page, changes := ann.Get(inboxPath(a)), consolepath.RunChanges(namespace, run.Name)
		Expect(page.Text).To(And(ContainSubstring("This diff is not complete"), Not(ContainSubstring("kubectl"))))
		Expect(page.Links()).To(ContainElement(HavePrefix(changes)))
		Expect(ann.Get(changes).Text).To(ContainSubstring("+the rest"))
	})

	It("answers a question with an option, with free text or with both", func() {
		for answer, typed := range map[string]url.Values{
			"Staging": {"option": {"1"}}, "Neither.": {"comment": {" Neither. "}}, "Local\n\nFor now.": {"option": {"0"}, "comment": {"For now."}},
		} {
			a := inboxSeed(run, "ask_user", map[string]any{"question": "Which?"}, inboxAsks("Which?", "Local", "Staging"))
			page := ann.Get(inboxPath(a))
			Expect(ann.Submit(page, "Send the answer", nil).Text).To(ContainSubstring("answer is blank"))
			Expect(ann.Submit(page, "Send the answer", typed).Text).To(ContainSubstring("Answered: Which?"))
			Expect(fetch(a).Spec.Comment).To(Equal(answer))
		}
	})

	It("decides only the alike calls that were shown and chosen, and names each that it did not reach", func() {
		alike, runs := inboxAlike(5)
		other := inboxCommand(runs[0], "rm -rf .")
		links := ann.Get("/inbox").Links()
		page := ann.Get(links[slices.IndexFunc(links, func(link string) bool { return strings.HasPrefix(link, "/inbox/") })])
		_, _, fields := page.Form("Approve the chosen calls")
		Expect(fields["call"]).To(HaveLen(5))
		Expect(ann.Submit(page, "Approve the chosen calls", url.Values{"digest": nil}).Status).To(Equal(http.StatusBadRequest))
		Expect(ann.Submit(page, "Approve the chosen calls", url.Values{"call": nil}).Status).To(Equal(http.StatusBadRequest))

		inboxRejectAsBob(alike[0])
		inboxReplace(alike[1])
		late := inboxCommand(runs[0], "npm install")
		Eventually(func() string { return ann.Get(page.Path).HTML }).Should(ContainSubstring(late.Name))
		chosen := slices.DeleteFunc(fields["call"], func(key string) bool { return strings.HasPrefix(key, alike[4].Name+"/") })
		result := ann.Submit(page, "Approve the chosen calls", url.Values{"call": append(chosen, other.Name+"/"+string(other.UID)), "comment": {"Go."}})
		Expect(result.Text).To(And(ContainSubstring("Approved 2 of the 5"), ContainSubstring("Rejected by bob"),
			ContainSubstring(alike[1].Name+": it was deleted or replaced"), ContainSubstring(other.Name+": it is not in this group")))
		for _, a := range alike[2:4] {
			Expect(fetch(a).Spec).To(And(HaveField("Decision", v1alpha1.DecisionApprove), HaveField("Comment", "Go.")))
		}
		for _, a := range []*v1alpha1.Approval{alike[1], alike[4], late, other} {
			expectPending(a)
		}
		_, _, fields = result.Form("Reject the chosen calls")
		Expect(fields).To(And(Not(HaveKey("call")), HaveKeyWithValue("comment", []string{"Go."})))
		Expect(ann.Submit(result, "Reject the chosen calls", url.Values{"call": {late.Name + "/" + string(late.UID)}}).Text).To(ContainSubstring("Rejected 1 of"))
	})

	It("keeps what a model wrote as text", func() {
		everywhere := func(r *v1alpha1.ApprovalRequest) {
			r.Summary, r.Preview, r.RunScope, r.ResolvedPath, r.Rules[0].Message = hostile, hostile, hostile, hostile, hostile
			r.Context = v1alpha1.ApprovalContext{Task: hostile, ModelSaid: hostile, Repository: hostile, Item: hostile}
			r.Rehearsal = &v1alpha1.Rehearsal{Message: hostile, Created: []string{hostile}}
		}
		for _, a := range []*v1alpha1.Approval{
			inboxCommand(run, hostile, everywhere),
			inboxSeed(run, tool.WriteFile, map[string]any{"content": hostile}, everywhere),
			inboxSeed(run, tool.Publish, map[string]any{"title": hostile, "description": hostile}, everywhere),
			inboxSeed(run, "ask_user", map[string]any{}, inboxAsks(hostile, hostile)),
		} {
			expectHarmless(ann.Get(inboxPath(a) + "?edit=true"))
		}
		expectHarmless(ann.Get("/inbox"))
	})

	Describe("in a browser", func() {
		It("approves by keyboard alone, and not by Enter in a field", func() {
			a := inboxCommand(run, "make test")
			t := ann.Open("/inbox")
			tabTo := func(label string) {
				GinkgoHelper()
				Eventually(func() string { t.Press(kb.Tab); return t.Focused() }).WithPolling(time.Millisecond).Should(HavePrefix(label))
			}
			tabTo("Run a command")
			t.Press(kb.Enter)
			tabTo("Comment")
			inboxAwaitButtons(t)
			t.Press("a" + kb.Enter + "b")
			expectPending(a)
			tabTo("Approve")
			t.Press(kb.Enter)
			Expect(t.Text()).To(ContainSubstring("Approved: make test"))
			Expect(fetch(a).Spec).To(And(HaveField("DecidedBy", "ann"), HaveField("Comment", "a\nb")))
		})

		It("decides a group at 390 px, and ignores a tap that comes too soon", func() {
			alike, _ := inboxAlike(3)
			t := ann.Open("/inbox")
			t.SetWidth(phoneWidth)
			t.ExpectAccessible()
			t.Click("3 alike")
			inboxRejectAsBob(alike[0])
			Eventually(t.Text).Should(And(ContainSubstring("No longer waits"), ContainSubstring("2 of 3 chosen")))
			By("tapping at the moment that the page comes into view")
			t.Run(`document.dispatchEvent(new Event("visibilitychange")); document.querySelector("[value=approve]").click()`)
			inboxAwaitButtons(t)
			t.ExpectAccessible()
			t.Click("Item 2")
			By("pressing Enter on the checkbox")
			t.Press(kb.Enter)
			expectPending(alike[1])
			t.Click("Approve the chosen calls")
			Expect(t.Text()).To(ContainSubstring("Approved 1 of the alike calls"))
			Expect(fetch(alike[1]).Spec.DecidedBy).To(Equal("ann"))
			expectPending(alike[2])
		})

		It("says at once that the Approval was decided or replaced, and keeps what was typed", func() {
			a := inboxCommand(run, "make test && echo "+strings.Repeat("long", 50), func(r *v1alpha1.ApprovalRequest) { r.RunScope, r.Required = "later calls of make", 2 })
			t := ann.Open(inboxPath(a))
			t.ExpectAccessible()
			t.Type("Comment", "My words.")
			inboxRejectAsBob(a)
			Eventually(t.Text).Should(ContainSubstring("Rejected by bob"))
			Expect(t.Text()).NotTo(ContainSubstring("Approve for the run"))
			inboxReplace(a)
			Eventually(t.Text).Should(ContainSubstring("was replaced"))
			Expect(t.Value("Comment")).To(Equal("My words."))
		})
	})
})
