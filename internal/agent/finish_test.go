//go:build linux

package agent_test

import (
	"crypto/rand"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("Limits", func() {
	DescribeTable("end a run before its next turn, and its outputs are kept",
		func(limits v1alpha1.Limits, reason, field string) {
			r := newRun(nil, calls(write("out/a")), done)
			r.spec.Limits = limits
			finish := r.start().ends(v1alpha1.RunFailed, reason)
			Expect(finish.Message).To(ContainSubstring(field))
			Expect(r.requests()).To(HaveLen(1))
			outputs, _ := stored(finish)
			Expect(outputs).To(HaveKey("out/a"))
		},
		Entry("turns", v1alpha1.Limits{Turns: 1}, v1alpha1.ReasonTurnLimit, "spec.limits.turns"),
		Entry("tokens", v1alpha1.Limits{Tokens: 1}, v1alpha1.ReasonTokenLimit, "spec.limits.tokens"),
	)

	It("can be raised under way", func() {
		r := newRun(nil, calls(write("a")), done)
		r.spec.Limits = v1alpha1.Limits{Turns: 1, Tokens: 1}
		r.start().asked(1)
		r.assign(func(s *gatewayState) { s.spec.Limits = v1alpha1.Limits{Turns: 2, Tokens: 1e6} })
		r.approve(1)
		r.succeeds()
	})

	It("do not count the wait for a person as active time", func() {
		began := time.Now()
		r := newRun(nil, calls(write("a")), done).start()
		r.asked(1)
		// However slow the machine, the work so far fits this limit, and the wait that follows does not.
		const margin = 500 * time.Millisecond
		limit := &metav1.Duration{Duration: time.Since(began) + margin}
		r.assign(func(s *gatewayState) { s.spec.Limits.ActiveTime = limit })
		Consistently(r.returned, limit.Duration+margin).ShouldNot(Receive())
		r.assign(func(s *gatewayState) { s.spec.Limits.ActiveTime = nil })
		r.approve(1)
		r.succeeds()
	})
})

var _ = Describe("A run that is stopped during a call", func() {
	var r *run
	BeforeEach(func() {
		r = newRun(tree{"out/": ""}, calls(bash("echo so far >out/a; touch out/began; sleep 100"), write("out/never")), done).start()
		Eventually(r.dir + "/out/began").Should(BeAnExistingFile())
	})
	expectInterrupted := func(entries []journal.Entry, reason string) {
		GinkgoHelper()
		Expect(entries[len(entries)-3:]).To(HaveExactElements(
			HaveField("Type", journal.Intent), HaveField("Text", ContainSubstring("interrupted")), HaveField("Reason", reason)))
		Expect(r.requests()).To(HaveLen(1))
	}

	DescribeTable("keeps its outputs and its journal",
		func(stop func(), phase v1alpha1.RunPhase, reason string) {
			stop()
			outputs, entries := stored(r.ends(phase, reason))
			Expect(outputs).To(Equal(tree{"out/a": "so far\n", "out/began": ""}))
			expectInterrupted(entries, reason)
		},
		Entry("cancelled", func() { r.assign(func(s *gatewayState) { s.spec.Cancel = true }) }, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled),
		Entry("terminated", func() { r.terminate() }, v1alpha1.RunPhase(""), v1alpha1.ReasonPodLost),
		Entry("out of active time", func() {
			r.assign(func(s *gatewayState) { s.spec.Limits.ActiveTime = &metav1.Duration{Duration: time.Nanosecond} })
		}, v1alpha1.RunFailed, v1alpha1.ReasonActiveTimeLimit),
	)

	It("keeps its journal when the toolbox is lost", func() {
		r.killToolbox()
		_, entries := stored(r.ends("", v1alpha1.ReasonPodFailed))
		expectInterrupted(entries, v1alpha1.ReasonPodFailed)
	})

	It("just leaves when the gateway dismisses it", func() {
		r.refuse(gatewayrpc.RouteSync, gatewayrpc.StatusDismissed)
		Eventually(r.returned).Should(Receive(MatchError("the gateway's cause")))
		Expect(r.gateway.seen().finishes).To(BeEmpty())
		Expect(r.intents()).To(HaveLen(1))
	})
})

var _ = It("can be cancelled while it waits for a person", func() {
	r := newRun(nil, calls(write("a")), done).start()
	r.asked(1)
	r.assign(func(s *gatewayState) { s.spec.Cancel = true })
	r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled)
	Expect(r.intents()).To(BeEmpty())
})

var _ = DescribeTable("A run never reaches the model",
	func(spoil func(*run), phase v1alpha1.RunPhase, reason string) {
		r := newRun(tree{"file": ""}, done)
		spoil(r)
		r.start().ends(phase, reason)
		Expect(r.requests()).To(BeEmpty())
	},
	Entry("if it is cancelled already", func(r *run) { r.spec.Cancel = true }, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled),
	Entry("without a sandbox", func(*run) { GinkgoT().Setenv("PATH", "/nowhere") }, v1alpha1.RunFailed, v1alpha1.ReasonSandboxUnavailable),
	Entry("without a toolbox", func(r *run) { r.killToolbox(); <-r.toolbox.Done() }, v1alpha1.RunPhase(""), v1alpha1.ReasonPodFailed),
	Entry("without its files", func(r *run) { r.spec.Workspace = &v1alpha1.Workspace{Files: map[string]string{"file/a": ""}} },
		v1alpha1.RunFailed, v1alpha1.ReasonWorkspaceFailed),
)

var _ = It("does nothing if the run belongs to another process", func() {
	r := newRun(nil, done)
	r.refuse(gatewayrpc.RouteStart, gatewayrpc.StatusDismissed)
	Eventually(r.start().returned).Should(Receive(MatchError(ContainSubstring("the gateway's cause"))))
	Expect(r.requests()).To(BeEmpty())
})

var _ = Describe("What a run leaves", func() {
	It("is the named outputs, and a bounded answer", func() {
		r := newRun(tree{"out/a": "a", "report": "b"}, script.Turn{Say: strings.Repeat("x", 40_000)})
		r.spec.Outputs = &v1alpha1.Outputs{Paths: []string{"report", "missing"}}
		finish := r.start().succeeds()
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"report": "b"}))
		Expect(finish.Output).To(HaveSuffix("x[cut: 7232 more bytes]"))
	})

	It("fails it by name and size if too large, and the rest is kept", func() {
		r := newRun(tree{"out/small": "x"}, done, done)
		noise := make([]byte, gatewayrpc.MaxArchive)
		must(rand.Read(noise))
		Expect(os.WriteFile(r.dir+"/out/big", noise, 0o644)).To(Succeed())
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsTooLarge)
		Expect(finish.Message).To(ContainSubstring(`"out/big" (8000000 bytes)`))
		Expect(finish.Output).To(Equal("Done."))
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"out/small": "x"}))
	})

	It("is stored once the gateway stops refusing it", func() {
		r := newRun(tree{"out/a": "x"}, done)
		r.refuse(gatewayrpc.RouteFinish, gatewayrpc.StatusRefused)
		Eventually(r.start().reports).Should(waitingFor(v1alpha1.ReasonOutputsNotStored))
		r.refuse(gatewayrpc.RouteFinish, 0)
		outputs, _ := stored(r.succeeds())
		Expect(outputs).To(HaveKey("out/a"))
	})

	It("fails it if refused for too long, and the log says so", func() {
		r := newRun(nil, done)
		r.outageTimeout = time.Millisecond
		r.refuse(gatewayrpc.RouteFinish, gatewayrpc.StatusRefused)
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored)
		Expect(finish).To(And(HaveField("Message", ContainSubstring("the gateway's cause")), HaveField("Output", "Done.")))
		Expect(r.entries(journal.End)).To(HaveExactElements(HaveField("Phase", "Succeeded"), HaveField("Phase", "Failed")))
	})
})
