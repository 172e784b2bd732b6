//go:build linux

package agent_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("A call of ask_user", func() {
	which := script.Call{Tool: tool.AskUser, Args: args{"question": "Which region?", "options": []any{"eu", "us"}}}

	DescribeTable("tells the model what the person did", func(phase v1alpha1.ApprovalPhase, comment, result string) {
		r := newRun(nil, calls(which), done)
		r.gateway.state.policies = policyOf("{gating: {default: block}, approvals: {required: 2, allowSelfApproval: false}}")
		Expect(r.start().asked(1)).To(And(HaveField("Question", &v1alpha1.Question{Text: "Which region?", Options: []string{"eu", "us"}}),
			HaveField("RunScope", ""), HaveField("Required", BeZero()), HaveField("NoSelfApproval", false)))
		r.decide(1, phase, comment)
		if phase == v1alpha1.ApprovalExpired {
			r.goesUnanswered()
		} else {
			r.succeeds()
		}
		Expect(r.results()).To(ConsistOf(MatchRegexp(result)))
		Expect(r.asks()).To(HaveLen(1))
	},
		Entry("answered", v1alpha1.ApprovalApproved, "Both.", `^The person's answer: Both\.$`),
		Entry("picked an option", v1alpha1.ApprovalApproved, "2", `^The person's answer: us$`),
		Entry("approved with no answer", v1alpha1.ApprovalApproved, "", "empty answer"),
		Entry("declined", v1alpha1.ApprovalRejected, "You choose.", `declined.*\nThe person's comment: You choose`),
		Entry("expired", v1alpha1.ApprovalExpired, "", "Nobody answered"),
	)

	It("parks, and gets its answer in the next pod", func() {
		r := newRun(nil, calls(which), done).persistent(time.Millisecond).start()
		r.leaves(v1alpha1.ReasonParked).decide(1, v1alpha1.ApprovalApproved, "1")
		r.again().succeeds()
		Expect(r.results()).To(ConsistOf("The person's answer: eu"))
		Expect(r.asks()).To(HaveLen(1))
	})

	It("keeps its answer if the agent dies just before the result", func() {
		r := newRun(nil, calls(which), done).persistent(time.Hour)
		r.gateway.state.answers[1] = gatewayrpc.Answer{Name: approvalName(1), Phase: v1alpha1.ApprovalApproved, DecidedBy: "alice", Comment: "Both."}
		r.log = resultCrasher{r}
		r.start().again().succeeds()
		Expect(r.results()).To(ConsistOf("The person's answer: Both."))
		Expect(r.asks()).To(HaveLen(1))
	})
})

// resultCrasher is a log that closes the journal just before a result is written.
type resultCrasher struct{ r *run }

func (c resultCrasher) Write(line []byte) (int, error) {
	var e journal.Entry
	if json.Unmarshal(line, &e) == nil && e.Type == journal.Result {
		_ = c.r.journal.Close()
	}
	return len(line), nil
}
