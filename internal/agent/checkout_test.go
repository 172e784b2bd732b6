//go:build linux

package agent_test

import (
	"encoding/json"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/repository/gittest"
)

var _ = Describe("A checkout", func() {
	var origin gittest.Origin
	BeforeEach(func() {
		origin = gittest.Serve(tree{"a": "old\n", ".env": "SECRET=1", "keys/k": "SECRET=2"}, func(http.ResponseWriter, *http.Request) bool { return true })
	})
	runIn := func(policy string, turns ...script.Turn) *run {
		r := newRun(tree{"tree/": "", "base/": ""}, turns...)
		r.git, r.authorities = r.toolbox, origin.Authority
		r.dir, r.scratch = r.dir+"/tree", ""
		r.startToolbox()
		r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: origin.URL}}
		r.gateway.state.policies = policyOf(policy)
		return r
	}

	It("has no hidden or blocked file in its history, and git works", func() {
		r := runIn(`{profile: coding, sandbox: {hidden: ["**/.env"]}, gating: {default: allow, rules: [{categories: [read], inside: [keys], action: block}]}}`,
			calls(bash("echo new >a; git add -A && git -c user.name=a -c user.email=a@example.com commit -qm new && git log -p")), done)
		r.start().succeeds()
		Expect(r.results()).To(ConsistOf(And(ContainSubstring("+new"), ContainSubstring("+[The policy hides"), Not(ContainSubstring("SECRET")))))
	})

	It("loses a file from its history once the policy hides it", func() {
		r := runIn(`{profile: coding, gating: {default: approve}}`, calls(bash("git show HEAD:.env")), done).start()
		r.asked(1)
		r.assign(func(s *gatewayState) {
			s.policies = policyOf(`{profile: coding, gating: {default: allow}, sandbox: {hidden: [.env]}}`)
		})
		r.approve(1)
		r.succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("The policy hides")))
	})

	DescribeTable("has its .git in the archive only once hidden files are out of it", func(stop func(*run), matcher OmegaMatcher) {
		r := runIn(`{profile: coding, gating: {default: approve}}`, calls(bash("touch b")), done)
		r.spec.Outputs = &v1alpha1.Outputs{Paths: []string{"."}}
		r.start().asked(1)
		r.assign(func(s *gatewayState) {
			s.policies = policyOf(`{profile: coding, gating: {default: approve}, sandbox: {hidden: [.env]}}`)
		})
		stop(r)
		Eventually(r.returned).Should(Receive(Succeed()))
		outputs, _ := stored(r.gateway.seen().finishes[0])
		Expect(outputs).To(And(HaveKey("a"), Not(HaveKey(".env")), matcher))
	},
		Entry("as when it goes on", func(r *run) { r.approve(1) }, HaveKey(".git/HEAD")),
		Entry("and not if it is cancelled before", func(r *run) { r.assign(func(s *gatewayState) { s.spec.Cancel = true }) }, Not(HaveKey(HavePrefix(".git/")))),
	)

	It("names a submodule that a guardrail leaves out in an Event, in the journal and to the model", func() {
		origin.AddSubmodule("lib", "../lib", origin.Beside("lib", tree{"b": "x"}))
		r := runIn(`{profile: coding}`, done)
		r.gateway.state.policies = append(r.gateway.state.policies, json.RawMessage(
			`{"apiVersion": "gatehouse.dev/v1alpha1", "kind": "ClusterToolPolicy", "metadata": {"name": "g"}, "spec": {"runs": {"gitURLs": ["https://*/app"]}}}`))
		r.start().succeeds()
		named := ContainSubstring(`The submodule "lib" is empty: a guardrail's runs.gitURLs does not allow`)
		Expect(r.reports()).To(ContainElement(HaveField("Warning", And(HaveField("Reason", v1alpha1.ReasonCheckoutIncomplete), HaveField("Message", named)))))
		Expect(r.entries(journal.Workspace)).To(ConsistOf(HaveField("Text", named)))
		Expect(r.requests()[0].Messages[0].Text).To(named)
	})
})
