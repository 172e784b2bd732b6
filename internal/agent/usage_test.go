//go:build linux

package agent_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// perToken is a price of so many dollars for each token, so that a cost can be read off the usage.
func perToken(dollars int) *v1alpha1.Price {
	amount := fmt.Sprint(dollars * 1_000_000)
	return &v1alpha1.Price{Input: amount, CacheWrite: amount, Output: amount}
}

func tokensOf(turn journal.Entry) int64 { return turn.Usage.InputTokens + turn.Usage.OutputTokens }

// endless makes the run's model one that lists another directory for ever, and reports this usage. It returns the count of requests.
func (r *run) endless(usage string) *atomic.Int64 {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodPost {
			http.NotFound(w, req)
			return
		}
		number := requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": [
			{"id": "c", "type": "function", "function": {"name": %q, "arguments": "{\"path\": \"%d\"}"}}]}}], "usage": %s}`, tool.ListDirectory, number, usage)
	}))
	DeferCleanup(server.Close)
	r.spec.Model.Name, r.spec.Model.BaseURL = "custom:m", server.URL
	return &requests
}

var _ = Describe("A run's cost", func() {
	const tenCents = `{"prompt_tokens": 30000, "prompt_tokens_details": {"cached_tokens": 20000}, "completion_tokens": 4000}`
	price := &v1alpha1.Price{Input: "3", CachedInput: "0.5", Output: "15"}
	look := turnOf(tool.ListDirectory, nil)

	It("is unknown without a price, and the run goes on", func() {
		Expect(newRun(nil, look, done).start().succeeds().Usage.Spending).To(Equal(v1alpha1.Spending{UnpricedTurns: 2}))
	})

	It("ends it at exactly its limit", func() {
		r := newRun(nil, done)
		requests := r.endless(tenCents)
		r.spec.Model.Price, r.spec.Limits.Cost = price, "0.80" // in floating point, eight times 0.1 is less
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonCostLimit)
		Expect(finish.Message).To(ContainSubstring("spent $0.80 of its $0.80"))
		Expect(finish.Usage.Spending).To(Equal(v1alpha1.Spending{Cost: "0.8"}))
		Expect(requests.Load()).To(BeEquivalentTo(8))
		Expect(r.entries(journal.Turn)).To(HaveEach(HaveField("Cost", "0.1")))
	})

	It("is held to a guardrail's ceiling though it has no limit", func() {
		r := newRun(nil, done)
		r.endless(tenCents)
		r.spec.Model.Price = price
		guardrail := `{"kind": "ClusterToolPolicy", "metadata": {"name": "c"}, "spec": {"runs": {"limits": {"cost": "0.15"}}}}`
		r.gateway.state.policies = append(r.gateway.state.policies, []byte(guardrail))
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonCostLimit).Usage.Cost).To(Equal("0.2"))
	})

	DescribeTable("ends a run with a limit as soon as it cannot be counted", func(price *v1alpha1.Price, usage string, paid int) {
		r := newRun(nil, done)
		requests := r.endless(usage)
		r.spec.Model.Price, r.spec.Limits.Cost = price, "100"
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonCostUnknown).Usage.Spending).To(Equal(v1alpha1.Spending{UnpricedTurns: int64(paid)}))
		Expect(requests.Load()).To(BeEquivalentTo(paid))
	},
		Entry("with no price", nil, tenCents, 0),
		Entry("with no usage", price, "null", 1),
		Entry("with no count of the reply", price, `{"prompt_tokens": 30000}`, 1),
	)

	It("is what the provider reports where there is no price", func() {
		r := newRun(nil, done)
		r.endless(`{"prompt_tokens": 10, "completion_tokens": 5, "cost": 2.5e-3}`)
		r.spec.Model.Name, r.spec.Limits.Cost = "openrouter:a/b", "0.007"
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonCostLimit).Usage.Cost).To(Equal("0.0075"))
	})

	Describe("with a fallback", func() {
		withSpare := func(price *v1alpha1.Price) *run {
			r := newRun(nil, look, failing(script.Failure{Status: 429, Code: "insufficient_quota"}))
			Expect(r.model.Put("spare", script.Script{FirstTurn: 2, Turns: []script.Turn{done}})).To(Succeed())
			spare := r.spec.Model
			spare.Name, spare.Price = "anthropic:spare", price
			r.spec.Model.Price, r.spec.FallbackModels = perToken(1), []v1alpha1.Model{spare}
			return r
		}

		It("prices each turn as the model that took it", func() {
			r := withSpare(perToken(7))
			cost, turns := r.start().succeeds().Usage.Cost, r.entries(journal.Turn)
			Expect(cost).To(Equal(fmt.Sprint(tokensOf(turns[0]) + 7*tokensOf(turns[1]))))
		})

		It("is partial if that has no price", func() {
			r := withSpare(nil)
			spent := r.start().succeeds().Usage.Spending
			Expect(spent).To(Equal(v1alpha1.Spending{PartialCost: fmt.Sprint(tokensOf(r.entries(journal.Turn)[0])), UnpricedTurns: 1}))
		})

		It("does not ask one that has no price while there is a limit", func() {
			r := withSpare(nil)
			r.spec.Limits.Cost = "1000000"
			Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonCostUnknown).Message).To(ContainSubstring("anthropic:spare has no price"))
			Expect(r.model.Requests("spare")).To(BeEmpty())
		})
	})

	DescribeTable("keeps what an earlier pod spent when the price has changed", func(before *v1alpha1.Price, want func(first, second int64) v1alpha1.Spending) {
		r := newRun(nil, calls(write("notes")), done).persistent(time.Millisecond)
		r.spec.Model.Price = before
		r.start().leaves(v1alpha1.ReasonParked)
		r.approve(1)
		r.spec.Model.Price, r.spec.Persistence.ParkAfter.Duration = perToken(5), time.Hour
		spent, turns := r.again().succeeds().Usage.Spending, r.entries(journal.Turn)
		Expect(spent).To(Equal(want(tokensOf(turns[0]), 5*tokensOf(turns[1]))))
	},
		Entry("from another", perToken(1), func(first, second int64) v1alpha1.Spending {
			return v1alpha1.Spending{Cost: fmt.Sprint(first + second)}
		}),
		Entry("from none", nil, func(_, second int64) v1alpha1.Spending {
			return v1alpha1.Spending{PartialCost: fmt.Sprint(second), UnpricedTurns: 1}
		}),
	)
})
