//go:build linux

package agent_test

import (
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const wrongKey = "sk-wrong-0123456789abcdef"

func failing(failure script.Failure) script.Turn { return script.Turn{Say: "Done.", Fail: &failure} }

func waitingFor(reason string) OmegaMatcher {
	return ContainElement(HaveField("Waiting.Reason", reason))
}

func (r *run) expectNoKeyShown() {
	GinkgoHelper()
	s := r.gateway.seen()
	shown := fmt.Sprint(string(must(journal.Encode(must(r.journal.Entries())))), s.reports, s.finishes[0].Cause, s.finishes[0].Output)
	Expect(shown).NotTo(Or(ContainSubstring(rightKey), ContainSubstring(wrongKey)))
}

var _ = Describe("The model", func() {
	It("gets the run's settings, and finds its files", func() {
		r := newRun(nil, calls(bash("cat notes/todo; env")), done)
		r.spec.Instructions, r.spec.Model.Temperature, r.spec.Model.MaxOutputTokens = "Be brief.", new(0.0), 77
		r.spec.Workspace = &v1alpha1.Workspace{Files: map[string]string{"notes/todo": "$(HOME)"}}
		r.start().succeeds()
		Expect(r.requests()[0]).To(And(HaveField("System", HavePrefix("Be brief.\n\n")), HaveField("Temperature", HaveValue(BeZero())),
			HaveField("MaxTokens", int64(77)), HaveField("ParallelToolCalls", false)))
		Expect(r.results()).To(ConsistOf(HavePrefix("$(HOME)")))
		r.expectNoKeyShown()
	})

	It("finds binary files, and the modes that files were given", func() {
		r := newRun(nil, calls(bash("./check.sh")), done)
		r.spec.Workspace = &v1alpha1.Workspace{
			Files:       map[string]string{"check.sh": "#!/bin/sh\nod -An -tx1 data\n"},
			BinaryFiles: map[string][]byte{"data": {0xff, 0xfe, 0}},
			FileModes:   map[string]int32{"check.sh": 0o755},
		}
		r.start().succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("ff fe 00")))
	})

	It("is asked again when its answer was cut", func() {
		r := newRun(nil, script.Turn{Say: "A long", Truncated: true}, script.Turn{When: "more briefly", Say: "Short."})
		Expect(r.start().succeeds().Output).To(Equal("Short."))
	})

	It("is asked again when its server could not parse a call", func() {
		garbled := script.Turn{When: `^Do the work.$`, Fail: &script.Failure{Status: http.StatusBadRequest, Code: "tool_use_failed"}}
		r := newRun(nil, garbled, script.Turn{When: "could not be parsed", Say: "Done."})
		Expect(r.start().succeeds().Usage.ModelErrors).To(Equal(v1alpha1.ModelErrors{GarbledCall: 1}))
		Expect(r.entries(journal.Notice)).To(HaveLen(1))
	})

	It("is waited for while it is away", func() {
		r := newRun(nil, failing(script.Failure{Status: http.StatusServiceUnavailable, Times: 1}))
		r.gateway.state.modelErrors = v1alpha1.ModelErrors{Unavailable: 2, KeyRefused: 1} // in an earlier pod
		Expect(r.start().succeeds().Usage).To(And(HaveField("Turns", int32(1)), HaveField("ModelErrors", v1alpha1.ModelErrors{Unavailable: 3, KeyRefused: 1})))
		Expect(r.requests()).To(HaveLen(2))
	})

	It("is reported as away, and the wait can be cancelled", func() {
		r := newRun(nil, failing(script.Failure{Status: http.StatusServiceUnavailable})).start()
		Eventually(r.reports).Should(waitingFor(v1alpha1.ReasonModelUnavailable))
		r.assign(func(s *gatewayState) { s.spec.Cancel = true })
		r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled)
	})

	It("is asked again when a refused key has been replaced", func() {
		r := newRun(nil, done)
		r.key.Store(wrongKey)
		Eventually(r.start().reports).Should(waitingFor(v1alpha1.ReasonAPIKeyRefused))
		Expect(r.reports()[0].Waiting.Message).To(ContainSubstring(`correct the key "apiKey" of the Secret "llm"`))
		r.key.Store(rightKey)
		r.succeeds()
		r.expectNoKeyShown()
	})

	It("is not waited for when it wants a key and the run names no Secret", func() {
		r := newRun(nil, done)
		r.key.Store("")
		r.spec.Model.APIKeySecretRef = nil
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonAPIKeyRefused).Message).To(ContainSubstring("a new run with spec.model.apiKeySecretRef"))
	})

	DescribeTable("fails the run",
		func(turn script.Turn, reason, message string) {
			r := newRun(nil, turn, turn, turn)
			r.outageTimeout = time.Millisecond
			Expect(r.start().ends(v1alpha1.RunFailed, reason).Message).To(ContainSubstring(message))
			r.expectNoKeyShown()
		},
		Entry("by refusing the key for too long", failing(script.Failure{Status: 401, Message: "Bad key " + rightKey}),
			v1alpha1.ReasonAPIKeyRefused, "Bad key"),
		Entry("by staying away", failing(script.Failure{Status: 503, RetryAfter: 3600}), v1alpha1.ReasonModelUnavailable, "openai:m"),
		Entry("with a spent quota", failing(script.Failure{Status: 429, Code: "insufficient_quota"}), v1alpha1.ReasonModelQuotaSpent, "429"),
		Entry("with a full context", failing(script.Failure{Status: 400, Code: "context_length_exceeded"}), v1alpha1.ReasonContextOverflow, "400"),
		Entry("with a bad request", failing(script.Failure{Status: 400, Message: "No such option"}), v1alpha1.ReasonModelError, "No such option"),
		Entry("by garbling call after call", failing(script.Failure{Status: 400, Code: "tool_use_failed"}), v1alpha1.ReasonModelError, "Garbled"),
		Entry("by never fitting its answer", script.Turn{Say: "A long", Truncated: true}, v1alpha1.ReasonAnswerTruncated, "maxOutputTokens"),
	)
})
