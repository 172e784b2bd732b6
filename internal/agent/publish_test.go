//go:build linux

package agent_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// publishes waits for the run to succeed with a pull request in a state.
func (r *run) publishes(state v1alpha1.PullRequestState) *v1alpha1.PullRequestStatus {
	GinkgoHelper()
	status := r.succeeds().PullRequest
	Expect(status).To(HaveField("State", state))
	return status
}

// keepsPatch waits for the run to fail with nothing published, and returns its message.
func (r *run) keepsPatch(reason string) string {
	GinkgoHelper()
	finish := r.ends(v1alpha1.RunFailed, reason)
	Expect(finish.PullRequest).To(HaveField("State", v1alpha1.PullRequestNotPublished))
	Expect(archive.Patch(bytes.NewReader(finish.Archive), io.Discard)).To(Succeed())
	return finish.Message
}

// crashAt is a log that closes the journal just before the first entry that has a text is written.
type crashAt struct {
	r    *run
	text string
}

func (c crashAt) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(c.text)) {
		_ = c.r.journal.Close()
	}
	return len(line), nil
}

var _ = Describe("Publishing", func() {
	const edit = "echo new > a"
	var f *fakeForge
	BeforeEach(func() { f = newForge(tree{"a": "old\n"}) })

	It("pushes exactly the approved tree, and uses the credential only after the approval", func() {
		f.Commit(tree{".gitattributes": "*.txt text eol=crlf\n", "gone": "x\n", ".env": "secret\n"})
		r := f.run(edit + `; git -c user.name=m -c user.email=m@example.com commit -qam mine; rm gone
			printf 'x\r\n' > dos.txt; echo x > tool; chmod +x tool; ln -s a link; mkdir -p out; echo x > out/report`)
		r.gateway.state.policies = policyOf(`{profile: coding, gating: {default: allow}, sandbox: {hidden: ["**/.env"]}}`)
		r.spec.Workspace.Git.Depth, r.spec.Workspace.Files, r.spec.Verify = 1, map[string]string{"seeded": "x"}, &v1alpha1.Verify{Command: "grep new a"}
		r.start()
		ask := r.asked(1)
		Expect(ask.Preview).To(And(ContainSubstring("+new"), Not(ContainSubstring(".env"))))
		Expect(r.gateway.seen().snapshots).NotTo(BeEmpty(), "the approver can read the whole patch")
		f.with(func() { Expect(f.withToken).To(BeZero()) })
		Expect(os.WriteFile(r.dir+"/a", []byte("after the question"), 0o644)).To(Succeed())
		r.approve(1)

		status := r.publishes(v1alpha1.PullRequestOpened)
		Expect(*status).To(Equal(v1alpha1.PullRequestStatus{
			State: v1alpha1.PullRequestOpened, URL: "https://forge.example/pulls/1", Number: 1, Base: "main", Branch: runBranch, Commit: f.git("rev-parse", runBranch),
		}))
		Expect(fmt.Sprint(ask.Args)).To(ContainSubstring(f.git("rev-parse", runBranch+"^{tree}")))
		Expect(f.git("rev-parse", runBranch+"^")).To(Equal(f.git("rev-parse", "main")))
		Expect(strings.Fields(f.git("diff", "--name-status", "--no-renames", "main", runBranch))).To(Equal(strings.Fields("M a A dos.txt D gone A link A tool")))
		Expect(f.git("ls-tree", "-l", runBranch)).To(And(MatchRegexp(`100755.*\ttool`), MatchRegexp(` 2\tdos.txt`), MatchRegexp(` 4\ta\n`)))
		Expect(f.pullRequests()).To(ConsistOf(And(HaveField("Title", "Change the app"), HaveField("Body", ContainSubstring("It was old.")))))
		Expect(r.reports()).To(ContainElement(HaveField("PullRequest", And(Not(BeNil()), HaveField("State", v1alpha1.PullRequestPushing)))))

		_, entries := stored(r.gateway.seen().finishes[0])
		covered := r.entries(journal.Commit)[0].Publication.Entries
		digest := fmt.Sprintf("sha256:%x entries=%d", sha256.Sum256(must(journal.Encode(entries[:covered]))), covered)
		Expect(f.git("log", "-1", "--format=%B", runBranch)).To(And(ContainSubstring(digest), ContainSubstring("alice"), ContainSubstring("grep new a")))
		Expect(string(must(journal.Encode(entries)))).NotTo(ContainSubstring(forgeToken))
	})

	It("updates the open pull request of a later start, and opens another once that is closed", func() {
		first := f.run(edit).start().publishes(v1alpha1.PullRequestOpened)
		Expect(f.run(edit).start().publishes(v1alpha1.PullRequestUpdated).Commit).To(Equal(first.Commit), "the same change is not pushed again")

		f.Commit(tree{"b": "x\n"})
		second := f.run("echo newer > a").start().publishes(v1alpha1.PullRequestUpdated)
		Expect(f.git("log", "--format=%H", "main.."+runBranch)).To(Equal(second.Commit))
		Expect(f.pullRequests()).To(HaveLen(1))

		f.with(func() { f.pulls[0].State = "closed" })
		Expect(f.run(edit).start().publishes(v1alpha1.PullRequestOpened).Number).To(BeEquivalentTo(2))
	})

	It("ends with one pull request when two runs race", func() {
		one, other := f.run(edit).start(), f.run("echo other > a").start()
		Expect([]int64{one.succeeds().PullRequest.Number, other.succeeds().PullRequest.Number}).To(HaveEach(BeEquivalentTo(1)))
		Expect(f.pullRequests()).To(HaveLen(1))
	})

	It("pushes nothing while it is suspended, and says how far the base has moved ahead meanwhile", func() {
		r := f.run(edit).asking().start()
		r.asked(1)
		r.assign(func(s *gatewayState) { s.spec.Suspend = true })
		r.approve(1)
		Eventually(r.reports).Should(waitingFor(v1alpha1.ReasonSuspended))
		f.Commit(tree{"a": "theirs\n"})
		f.with(func() { Expect(f.withToken).To(BeZero()) })
		r.assign(func(s *gatewayState) { s.spec.Suspend = false })
		Expect(r.publishes(v1alpha1.PullRequestOpened).Message).To(Equal(`The branch is 1 commit behind "main", and conflicts with it.`))
	})

	It("opens nothing for a run that has changed nothing", func() {
		f.run("mkdir -p out; echo x > out/report").start().publishes(v1alpha1.PullRequestNoChange)
		f.with(func() { Expect(f.withToken).To(BeZero()) })
	})

	DescribeTable("fails before the model is called", func(change func(*v1alpha1.AgentRunSpec), fix string) {
		f.git("tag", "v1")
		f.git("branch", "next")
		r := f.run(edit)
		change(&r.spec)
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonPullRequestRefused).Message).To(ContainSubstring(fix))
		Expect(r.requests()).To(BeEmpty())
	},
		Entry("for a tag with no base", func(s *v1alpha1.AgentRunSpec) { s.Git().Ref = "v1" }, "pullRequest.base"),
		Entry("for the default branch", func(s *v1alpha1.AgentRunSpec) { s.Git().Ref, s.PullRequest().Branch = "next", "main" }, "never pushes"),
	)

	DescribeTable("keeps the patch, and leaves the forge as it is", func(prepare func(*run), reason, cause string) {
		r := f.run(edit)
		prepare(r)
		refs, pulls := f.git("show-ref"), f.pullRequests()
		Expect(r.start().keepsPatch(reason)).To(ContainSubstring(cause))
		Expect(f.git("show-ref")).To(Equal(refs))
		Expect(f.pullRequests()).To(Equal(pulls))
	},
		Entry("after a failed verification", func(r *run) {
			r.spec.Verify = &v1alpha1.Verify{Command: "false", Retries: new(int32(0))}
		}, v1alpha1.ReasonVerifyFailed, "verify"),
		Entry("if nobody can be asked", func(r *run) { r.asking().spec.Unattended = new(true) }, v1alpha1.ReasonUnanswered, "unattended: false"),
		Entry("for a file that git would encrypt", func(*run) {
			f.Commit(tree{".gitattributes": "a filter=git-crypt\n"})
		}, v1alpha1.ReasonChangeIncomplete, `"a" (filter=git-crypt)`),
		Entry("if the base lacks the cloned commit", func(r *run) {
			f.commitOn("feature", tree{"b": "x"})
			r.spec.Git().Ref, r.spec.PullRequest().Base = "feature", "main"
		}, v1alpha1.ReasonBaseMoved, "nobody approved"),
		Entry("if a person has committed to the branch", func(*run) { f.commitOn(runBranch, tree{"b": "x"}) }, v1alpha1.ReasonBranchTaken, "did not make"),
		Entry("if the branch is open into another base", func(*run) {
			f.pulls = []pull{{Base: "next", Head: runBranch, State: "open"}}
		}, v1alpha1.ReasonBranchTaken, `into "next"`),
		Entry("if a hook refuses the push", func(*run) {
			Expect(os.WriteFile(f.Dir+"/.git/hooks/pre-receive", []byte("#!/bin/sh\necho Commits must be signed.; exit 1\n"), 0o755)).To(Succeed())
		}, v1alpha1.ReasonBranchProtected, "Commits must be signed."),
		Entry("if the forge stays down", func(r *run) {
			r.outageTimeout = time.Millisecond
			f.before = func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) bool {
				w.WriteHeader(http.StatusBadGateway)
				return true
			}
		}, v1alpha1.ReasonForgeUnavailable, "502"),
	)

	It("waits for the Secret to be corrected, and stops if the policy comes to block", func() {
		r := f.run(edit)
		r.secrets.Store("forge/token", "wrong")
		r.start()
		Eventually(r.reports).Should(ContainElement(HaveField("Waiting.Reason", v1alpha1.ReasonForgeCredentialRefused)))
		r.assign(func(s *gatewayState) { s.policies = policyOf(`{profile: coding, publishing: {action: block}}`) })
		r.secrets.Store("forge/token", forgeToken)
		r.keepsPatch(v1alpha1.ReasonPublishingBlocked)
		f.with(func() { Expect(f.withToken).To(BeZero()) })
	})

	It("asks again if the policy comes to need more people while the forge is down", func() {
		r := f.run(edit).asking()
		f.before = func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) bool {
			f.before = nil
			r.assign(func(s *gatewayState) { s.policies = policyOf(`{profile: coding, approvals: {required: 2}}`) })
			w.WriteHeader(http.StatusBadGateway)
			return true
		}
		r.start().approve(1)
		Expect(r.asked(2).CallID).To(Equal("publish.2"))
		r.decide(2, v1alpha1.ApprovalRejected, "")
		r.keepsPatch(v1alpha1.ReasonPublishingRejected)
		Expect(f.git("branch", "--list", runBranch)).To(BeEmpty())
	})

	It("publishes nothing if the patch lacks the work in a submodule", func() {
		f.AddSubmodule("lib", "../lib", f.Beside("acme/lib", tree{"l": "x\n"}))
		Expect(f.run(edit + "; echo new > lib/l").start().keepsPatch(v1alpha1.ReasonChangeIncomplete)).To(ContainSubstring(`"lib/l" (it is in a submodule)`))
	})

	It("finds a pull request whose creation got no answer, even if it has been closed since", func() {
		f.before = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool {
			if isCreation(r) {
				serve(httptest.NewRecorder(), r)
				f.pulls[0].State = "closed"
				w.WriteHeader(http.StatusGatewayTimeout)
			}
			return isCreation(r)
		}
		Expect(f.run(edit).start().publishes(v1alpha1.PullRequestOpened).Message).To(ContainSubstring("closed since"))
		Expect(f.pullRequests()).To(HaveLen(1))
	})

	It("says what was pushed when the run is cancelled during the push", func() {
		r := f.run(edit)
		f.before = func(_ http.ResponseWriter, request *http.Request, _ http.HandlerFunc) bool {
			if isPush(request) {
				r.gateway.update(func(s *gatewayState) { s.spec.Cancel, s.revision = true, s.revision+1 })
			}
			return false
		}
		status := r.start().ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled).PullRequest
		Expect([]any{status.State, status.Commit}).To(HaveExactElements(v1alpha1.PullRequestPushing, f.git("rev-parse", runBranch)))
		Expect(f.pullRequests()).To(BeEmpty())
	})

	It("finishes a push before it leaves for a suspension, and opens the pull request once it is resumed", func() {
		r := f.run(edit).persistent(time.Hour)
		f.before = func(_ http.ResponseWriter, request *http.Request, _ http.HandlerFunc) bool {
			if isPush(request) {
				f.before = nil
				r.assign(func(s *gatewayState) { s.spec.Suspend = true })
			}
			return false
		}
		r.start().leaves(v1alpha1.ReasonSuspended)
		pushed := f.git("rev-parse", runBranch)
		Expect(f.pullRequests()).To(BeEmpty())
		Expect(r.again().publishes(v1alpha1.PullRequestOpened).Commit).To(Equal(pushed))
		Expect(f.pullRequests()).To(HaveLen(1))
	})

	It("opens one pull request with one commit, though pods die after the commit, the push and the creation", func() {
		r := f.run(edit).persistent(time.Hour)
		r.log = crashAt{r, `"phase":"Pushing"`}
		r.start()
		for _, next := range []string{`"type":"push"`, `"phase":"Opened"`} {
			r.againWith(crashAt{r, next})
		}
		Expect(r.again().publishes(v1alpha1.PullRequestOpened).Commit).To(Equal(f.git("rev-parse", runBranch)))
		Expect(r.entries(journal.Commit)).To(HaveLen(1))
		Expect(f.pullRequests()).To(HaveLen(1))
	})

	It("asks again if the workspace of a resumed run gives another tree", func() {
		r := f.run(edit).asking().persistent(time.Millisecond).start().leaves(v1alpha1.ReasonParked)
		r.approve(1)
		Expect(os.WriteFile(r.dir+"/a", []byte("other\n"), 0o644)).To(Succeed())
		r.persistent(time.Hour).again()
		Expect(r.asked(2)).To(And(HaveField("CallID", "publish.2"), HaveField("Preview", ContainSubstring("+other"))))
		r.decide(2, v1alpha1.ApprovalRejected, "Not this one.")
		Expect(r.keepsPatch(v1alpha1.ReasonPublishingRejected)).To(ContainSubstring("Not this one."))
		f.with(func() { Expect(f.withToken).To(BeZero()) })
	})
})
