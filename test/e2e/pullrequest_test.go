package e2e_test

import (
	"encoding/json"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/gitea/localgitea"
)

// shownTree returns the git tree that an Approval asks to publish.
func shownTree(approval *v1alpha1.Approval) string {
	GinkgoHelper()
	return decode[struct{ Tree string }](string(approval.Spec.Request.Arguments.Raw)).Tree
}

var _ = Describe("A run with outputs.pullRequest", pullRequestSpecs, func() {
	var (
		f forge
		p repo
	)
	BeforeEach(func() {
		f = sharedForge()
		p = f.newRepo()
	})

	It("shows a person its change, and then pushes that change and no other", func() {
		Expect(p.AddLabel("agent")).To(Succeed())
		r := newRun(
			write("greeting", "hello, world\n"),
			write("CODEOWNERS", "* @dev\n"),
			shell("env; cat .git/config; grep -rs "+f.token[:12]+" . /etc /run /tmp /var/run /proc/[0-9]*/environ"),
			shell("GIT_SSL_CAINFO=ca.crt git push "+p.URL+" HEAD:refs/heads/by-a-tool"),
		).publishingTo(p).under(`{` + editsFreely + `, network: {allow: [{host: ` + f.Host + `}]}}`)
		r.spec.Verify = &v1alpha1.Verify{Command: "grep -q world greeting && echo $((6 * 7)) passed"}
		r.spec.Outputs.PullRequest.Labels = []string{"agent"}

		approval, approver := r.start().asks(), boundUser("approver")
		Expect(pluginPrints("approvals", approval.Name, approver)).To(And(
			ContainSubstring(p.Name), ContainSubstring(localgitea.Base), ContainSubstring("gatehouse/"+namespace+"/"+r.name),
			ContainSubstring(changeTitle), ContainSubstring("+hello, world"), ContainSubstring("42 passed"), MatchRegexp(`Protected files that change: 1\n.*added CODEOWNERS`)))
		Expect(r.results()).To(HaveExactElements(HavePrefix("Wrote"), HavePrefix("Wrote"), ContainSubstring(p.URL), ContainSubstring("could not read Username")))
		p.hasNothingNew()

		By("changing the workspace while the person reads")
		kubectl("exec", r.pod(), "-c", "toolbox", "--", "bash", "-c", "echo unseen > /workspace/greeting")
		log := kubectl("logs", r.pod(), "--all-containers")
		pluginPrints("approve", approval.Name, approver)

		status := r.publishes(p, v1alpha1.PullRequestOpened)
		Expect(p.Commits(status.Branch)).To(ConsistOf(And(
			HaveField("Tree", shownTree(approval)), HaveField("Message", HavePrefix(changeTitle+"\n\nThe greeting named nobody.\n")))))
		Expect(p.file(status.Branch, "greeting")).To(Equal("hello, world\n"))
		Expect(p.file(localgitea.Base, "greeting")).To(Equal("hello\n"))
		Expect(p.Branches()).To(ConsistOf(localgitea.Base, status.Branch))
		Expect(p.Git("log", "-1", "--format=%(trailers:only)", status.Branch)).To(And(
			ContainSubstring("Gatehouse-Run: "+namespace+"/"+r.name+"\n"), ContainSubstring("Gatehouse-Tree: "+shownTree(approval)+"\n"),
			ContainSubstring(r.spec.Model.Name), ContainSubstring("ToolPolicy/"+r.name), ContainSubstring("the-approver"), ContainSubstring("sha256:")))
		Expect(p.onlyPullRequest()).To(And(HaveField("Title", changeTitle), HaveField("Labels", ConsistOf(HaveField("Name", "agent"))),
			HaveField("Body", And(ContainSubstring("named nobody"), ContainSubstring("the-approver")))))
		Expect(toYAML(r.requests()) + toYAML(r.journal()) + log + kubectl("get", "gatehouse,events", "-o", "yaml")).NotTo(ContainSubstring(f.token))
	})

	It("has no pod while it waits, and then publishes under the person's title", func() {
		r := greetingRun(p).persistent(0).start()
		approval := r.asks()
		r.hasNoPod(v1alpha1.ReasonParked)
		arguments := *decode[args](string(approval.Spec.Request.Arguments.Raw))
		arguments["title"] = "Say hello to everyone"
		decide(approval, edited(string(must(json.Marshal(arguments)))))

		status := r.publishes(p, v1alpha1.PullRequestOpened)
		Expect(p.Commits(status.Branch)).To(ConsistOf(HaveField("Tree", shownTree(approval))))
		Expect(p.onlyPullRequest().Title).To(Equal("Say hello to everyone"))
		Expect(r.get().Status).To(And(HaveField("Attempts", int32(2)), HaveField("Restarts", BeZero())))
		Expect(r.requests()).To(HaveLen(2))
	})

	It("publishes nothing if the person rejects it", func() {
		r := greetingRun(p).start()
		decide(r.asks(), `{"decision":"reject","comment":"Not this week."}`)
		Expect(r.keepsOnlyThePatch(p, v1alpha1.ReasonPublishingRejected).Message).To(ContainSubstring("Not this week."))
	})

	It("publishes nothing, and asks nobody, if verify fails", func() {
		r := greetingRun(p)
		r.spec.Verify = &v1alpha1.Verify{Command: "false", Retries: new(int32(0))}
		r.start().keepsOnlyThePatch(p, v1alpha1.ReasonVerifyFailed)
		Expect(kubectl("get", "approvals", "-o", "name")).To(BeEmpty())
	})

	It("succeeds without a pull request if it has changed nothing", func() {
		r := newRun(write("greeting", "hello\n")).publishingTo(p).under(`{` + editsFreely + `}`).start()
		Expect(r.succeeds().get().Status.PullRequest).To(HaveField("State", v1alpha1.PullRequestNoChange))
		Expect(kubectl("get", "approvals", "-o", "name")).To(BeEmpty())
		p.hasNothingNew()
	})

	It("is blocked by a guardrail, whatever a person or its own policy allows", func() {
		r := greetingRun(p).start()
		approval := r.asks()
		applyGuardrail(`publishing: {action: block}`)
		kubectl("wait", "clustertoolpolicy", namespace, "--for=condition=Ready")
		approve(approval)
		Expect(r.keepsOnlyThePatch(p, v1alpha1.ReasonPublishingBlocked).Message).To(ContainSubstring("ClusterToolPolicy/" + namespace))

		greetingRun(p).under(publishesFreely).start().keepsOnlyThePatch(p, v1alpha1.ReasonPublishingBlocked)
	})

	It("updates its schedule's open pull request, until a person has pushed there", func() {
		template := greetingRun(p).under(publishesFreely)
		apply(toYAML(v1alpha1.AgentSchedule{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentScheduleKind},
			ObjectMeta: metav1.ObjectMeta{Name: "nightly"},
			Spec:       v1alpha1.AgentScheduleSpec{Schedule: "@daily", Suspend: true, RunTemplate: &v1alpha1.RunTemplate{Spec: template.spec}},
		}))
		night := func(greeting string) *run {
			GinkgoHelper()
			template.script.Turns[0].Calls[0] = write("greeting", greeting)
			template.loadScript()
			printed, err := pluginCommand("schedule", "run", "nightly").CombinedOutput()
			Expect(err).NotTo(HaveOccurred(), "%s", printed)
			return &run{name: regexp.MustCompile(`nightly-now-\w+`).FindString(string(printed))}
		}
		night("first\n").publishes(p, v1alpha1.PullRequestOpened)
		branch := night("second\n").publishes(p, v1alpha1.PullRequestUpdated).Branch
		Expect(p.Commits(branch)).To(HaveLen(1))
		Expect(p.file(branch, "greeting")).To(Equal("second\n"))

		Expect(p.Commit(branch, "Add a note", map[string]string{"note": "mine\n"})).To(Succeed())
		commits := must(p.Commits(branch))
		night("third\n").ends(v1alpha1.RunFailed, v1alpha1.ReasonBranchTaken)
		Expect(p.Commits(branch)).To(Equal(commits))
		p.onlyPullRequest()
	})

	It("pushes what was approved though the base has moved on, and says so", func() {
		r := greetingRun(p).start()
		approval := r.asks()
		Expect(p.Commit(localgitea.Base, "Add a note", map[string]string{"note": "later\n"})).To(Succeed())
		approve(approval)
		status := r.publishes(p, v1alpha1.PullRequestOpened)
		Expect(status.Message).To(ContainSubstring(`1 commit behind "main"`))
		Expect(p.Commits(status.Branch)).To(ConsistOf(HaveField("Tree", shownTree(approval))))
	})

	It("does not bring back a commit that was removed from the base", func() {
		Expect(p.Commit(localgitea.Base, "Add a key by mistake", map[string]string{"key": "secret\n"})).To(Succeed())
		r := greetingRun(p).start()
		approval := r.asks()
		must(p.Git("update-ref", "refs/heads/"+localgitea.Base, localgitea.Base+"~"))
		approve(approval)
		r.keepsOnlyThePatch(p, v1alpha1.ReasonBaseMoved)
	})

	It("names a branch that is protected", func() {
		Expect(p.Protect("gatehouse/**")).To(Succeed())
		r := greetingRun(p).under(publishesFreely).start()
		Expect(r.keepsOnlyThePatch(p, v1alpha1.ReasonBranchProtected).Message).To(ContainSubstring("gatehouse/" + namespace))
	})

	It("waits until a wrong token is mended", func() {
		Expect(f.StoreToken(namespace, "forge", strings.Repeat("0", len(f.token)))).To(Succeed())
		r := greetingRun(p).under(publishesFreely).start().stalls(v1alpha1.ReasonForgeCredentialRefused, "Secret")
		p.hasNothingNew()
		Expect(f.StoreToken(namespace, "forge", f.token)).To(Succeed())
		// The kubelet would take up to a minute to renew the Secret's files, unless the pod changes.
		kubectl("annotate", "pod", r.pod(), "renew=now")
		r.publishes(p, v1alpha1.PullRequestOpened)
	})
})

var _ = It("A run with outputs.pullRequest waits for a forge that is down", pullRequestSpecs, func() {
	f := forgeIn(namespace)
	p := f.newRepo()
	r := greetingRun(p).start()
	approval := r.asks()
	Expect(f.SetReachable(false)).To(Succeed())
	Eventually(func() (string, error) {
		return tryKubectl("", "exec", "gitea", "--", "bash", "-c", "curl -sS -m 2 --cacert /secret/tls.crt -o /dev/null https://"+f.Host+" 2>&1; true")
	}).Should(ContainSubstring("curl: (7)"))
	approve(approval)
	r.stalls(v1alpha1.ReasonForgeUnavailable, f.Host)
	Expect(pluginPrints("cp", r.name, "--patch")).To(ContainSubstring("+hello, world"))

	Expect(f.SetReachable(true)).To(Succeed())
	Expect(p.Commits(r.publishes(p, v1alpha1.PullRequestOpened).Branch)).To(HaveLen(1))
})
