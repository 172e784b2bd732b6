//go:build linux

package agent_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("A fallback model", func() {
	const spareKey = "sk-spare-0123456789abcdef"
	look, spent := turnOf(tool.ListDirectory, nil), script.Failure{Status: 429, Code: "insufficient_quota"}

	// withSpare has a model that fails at its second turn, and a fallback on the other protocol.
	withSpare := func(failure script.Failure, turns ...script.Turn) *run {
		r := newRun(nil, look, failing(failure))
		Expect(r.model.Put("spare", script.Script{APIKey: spareKey, FirstTurn: 2, Turns: turns})).To(Succeed())
		r.secrets.Store("spare/key", spareKey)
		r.spec.FallbackModels = []v1alpha1.Model{{
			Name: "anthropic:spare", BaseURL: r.spec.Model.BaseURL, MaxOutputTokens: 55,
			APIKeySecretRef: &v1alpha1.SecretKeyReference{Name: "spare", Key: "key"},
		}}
		return r
	}

	DescribeTable("takes over in mid-conversation, with its own key and settings", func(failure script.Failure, reason string) {
		r := withSpare(failure, look, done)
		r.start().succeeds()
		Expect(r.entries(journal.Turn)).To(HaveExactElements(
			HaveField("Model", "openai:m"), HaveField("Model", "anthropic:spare"), HaveField("Model", "anthropic:spare")))
		Expect(r.model.Requests("spare")[0]).To(And(HaveField("MaxTokens", int64(55)), HaveField("Messages", HaveLen(3))))
		Expect(r.entries(journal.Fallback)).To(ConsistOf(HaveField("Reason", reason)))
		Expect(r.reports()).To(ContainElement(HaveField("Warning.Reason", v1alpha1.ReasonModelFallback)))
		r.expectNoKeyShown()
	},
		Entry(nil, script.Failure{Status: 503, RetryAfter: 3600}, v1alpha1.ReasonModelUnavailable),
		Entry(nil, spent, v1alpha1.ReasonModelQuotaSpent),
		Entry(nil, script.Failure{Status: 401, Message: "Bad key " + rightKey}, v1alpha1.ReasonAPIKeyRefused),
		Entry(nil, script.Failure{Status: 400}, v1alpha1.ReasonModelError),
		Entry(nil, script.Failure{Status: 400, Code: "context_length_exceeded"}, v1alpha1.ReasonContextOverflow),
	)

	It("is waited for when all have failed and its key can be mended", func() {
		r := withSpare(spent, done)
		r.secrets.Store("spare/key", wrongKey)
		Eventually(r.start().reports).Should(waitingFor(v1alpha1.ReasonAPIKeyRefused))
		r.secrets.Store("spare/key", spareKey)
		r.succeeds()
		Expect(r.entries(journal.Fallback)).To(HaveExactElements(HaveField("ModelIndex", 1), HaveField("ModelIndex", 0), HaveField("ModelIndex", 1)))
	})

	It("is named with the others when the run fails, and no key is", func() {
		r := withSpare(spent, failing(script.Failure{Status: 401, Message: "Bad key " + spareKey}))
		r.outageTimeout = time.Millisecond
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonAPIKeyRefused).Message).To(
			And(MatchRegexp(`openai:m.*429.*anthropic:spare.*Secret "spare".*Bad key`), Not(ContainSubstring(spareKey))))
		Expect(journal.Encode(must(r.journal.Entries()))).NotTo(ContainSubstring(spareKey))
	})
})
