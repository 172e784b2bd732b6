//go:build linux

package agent_test

import (
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("A call that needs approval", func() {
	DescribeTable("does not run without it, and the model reads why",
		func(phase v1alpha1.ApprovalPhase, comment, why string) {
			r := newRun(nil, calls(write("a")), done).start()
			r.decide(1, phase, comment)
			if phase == v1alpha1.ApprovalExpired {
				r.goesUnanswered()
			} else {
				r.succeeds()
			}
			Expect(r.results()).To(ConsistOf(MatchRegexp(why)))
			Expect(r.gateway.seen().claims).To(BeEmpty())
			Expect(r.files()).To(BeEmpty())
		},
		Entry("rejected", v1alpha1.ApprovalRejected, "Use out/.", `rejected this call.*\nThe person's comment: Use out/.\n`),
		Entry("expired", v1alpha1.ApprovalExpired, "", "expired"),
		Entry("deleted", gatewayrpc.ApprovalDeleted, "", "deleted"),
		Entry("cancelled", v1alpha1.ApprovalCancelled, "", "cancelled"),
	)

	It("is blocked in an unattended run", func() {
		r := newRun(nil, calls(write("a")), done)
		r.spec.Unattended = new(true)
		r.start().goesUnanswered()
		Expect(r.results()).To(ConsistOf(ContainSubstring("Approval is not available")))
		Expect(r.requests()[0].System).NotTo(ContainSubstring("escalate"))
		Expect(r.asks()).To(BeEmpty())
		Expect(r.files()).To(BeEmpty())
	})

	It("uses its approval once, and passes on the comment", func() {
		r := newRun(nil, calls(write("a")), calls(write("a")), done).start()
		r.decide(1, v1alpha1.ApprovalApproved, "Just this once.")
		r.decide(2, v1alpha1.ApprovalRejected, "")
		r.succeeds()
		Expect(r.results()[0]).To(HaveSuffix("The person's comment: Just this once."))
		Expect(r.gateway.seen().claims).To(ConsistOf(1))
		Expect(r.intents()).To(HaveLen(1))
	})

	DescribeTable("does not run when the gateway refuses",
		func(route string, ends func(*run) gatewayrpc.Finish) {
			r := newRun(nil, calls(write("a")), done)
			r.refuse(route, gatewayrpc.StatusRefused)
			r.start().approve(1)
			ends(r)
			Expect(r.results()).To(ConsistOf(ContainSubstring("did not run: the gateway's cause\n")))
			Expect(r.files()).To(BeEmpty())
		},
		Entry("to ask", gatewayrpc.RouteAsk, (*run).goesUnanswered),
		Entry("the claim", gatewayrpc.RouteClaim, (*run).succeeds),
	)

	It("is refused if it is too large to show", func() {
		large := script.Call{Tool: "write_file", Args: args{"path": "a", "content": strings.Repeat("x", gatewayrpc.MaxArguments)}}
		r := newRun(nil, calls(large), done).start()
		r.succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("too large to show")))
		Expect(r.asks()).To(BeEmpty())
	})

	It("is asked about again if its path has come to lead elsewhere", func() {
		r := newRun(tree{"link": "-> a", "a": "old", "b": "old"}, calls(write("link")), done).start()
		Expect(r.asked(1).ResolvedPath).To(Equal("a"))
		Expect(os.Remove(r.dir + "/link")).To(Succeed())
		Expect(os.Symlink("b", r.dir+"/link")).To(Succeed())
		r.approve(1)
		Expect(r.asked(2).ResolvedPath).To(Equal("b"))
		Expect(r.intents()).To(BeEmpty())
		r.approve(2)
		r.succeeds()
		Expect(r.files()).To(Equal(tree{"link": "-> b", "a": "old", "b": "x"}))
	})

	It("is blocked, though approved, by a policy that has tightened", func() {
		r := newRun(nil, calls(write("a")), done).start()
		r.asked(1)
		r.assign(func(s *gatewayState) { s.policies = policyOf("{profile: readonly}") })
		r.approve(1)
		r.succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("blocked")))
		Expect(r.requests()[1].Tools).NotTo(ContainElement("write_file"))
		Expect(r.files()).To(BeEmpty())
	})

	DescribeTable("pauses, though approved, until things are mended",
		func(spoil func(*gatewayState)) {
			r := newRun(nil, calls(write("a")), done).start()
			r.asked(1)
			r.assign(spoil)
			r.approve(1)
			Eventually(r.gateway.seen).Should(WithTransform(func(s gatewayState) []int { return s.claims }, HaveLen(1)))
			Consistently(r.intents).Should(BeEmpty())
			Expect(r.requests()).To(HaveLen(1))
			r.assign(func(s *gatewayState) { s.policies, s.hold, s.lease = policyOf(usualPolicy), "", time.Hour })
			r.succeeds()
			Expect(r.asks()).To(HaveLen(1))
			Expect(r.files()).To(Equal(tree{"a": "x"}))
		},
		Entry("the policy has vanished", func(s *gatewayState) { s.policies, s.hold = nil, "there is no ToolPolicy p" }),
		Entry("the policy is invalid", func(s *gatewayState) { s.policies = policyOf("{gating: {fallback: block}}") }),
		Entry("the lease has run out", func(s *gatewayState) { s.lease = 0 }),
	)
})

var _ = It("starts no allowed call, and asks no model, without a lease", func() {
	r := newRun(tree{"out/": ""}, calls(bash(awaitGo), write("out/a")), done)
	r.gateway.state.lease = 0
	Consistently(r.start().requests).Should(BeEmpty())
	r.assign(func(s *gatewayState) { s.lease = time.Hour })
	Eventually(r.intents).Should(HaveLen(1))
	r.assign(func(s *gatewayState) { s.lease = 0 })
	Expect(os.WriteFile(r.dir+"/out/go", nil, 0o644)).To(Succeed())
	Eventually(r.entries).WithArguments(journal.Result).Should(HaveLen(1))
	Consistently(r.intents).Should(HaveLen(1))
	r.gateway.update(func(s *gatewayState) { s.lease, s.pollOver = time.Hour, true })
	r.succeeds()
	Expect(r.files()).To(HaveKey("out/a"))
})

var _ = It("widens the sandbox only for an escalated call that was approved", func() {
	escalated := func(command string) script.Call {
		return script.Call{Tool: "run_command", Args: args{"command": command, "escalate": true}}
	}
	r := newRun(tree{"secrets/key": "old"}, calls(
		bash("touch out/free before"), escalated("touch rejected"), escalated("touch approved; echo new >secrets/key"), bash("touch after"),
	), done).start()
	r.decide(1, v1alpha1.ApprovalRejected, "")
	r.approve(2)
	r.succeeds()
	Expect(r.files()).To(Equal(tree{"out/free": "", "approved": "", "secrets/key": "old"}))
	Expect(r.results()[0]).To(And(ContainSubstring("/workspace/out"), ContainSubstring("escalate: true")))
	Expect(r.results()[2]).NotTo(ContainSubstring("escalate: true"))
})
