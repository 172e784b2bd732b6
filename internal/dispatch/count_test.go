package dispatch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/localtoolbox"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var errParked = errors.New("parked")

// panel gives its answers to a run's Approvals, in order. It parks the run when it has none left.
type panel struct {
	answers []gatewayrpc.Answer
	asks    []gatewayrpc.Ask
}

func (p *panel) Ask(_ context.Context, ask gatewayrpc.Ask) (gatewayrpc.Answer, error) {
	p.asks = append(p.asks, ask)
	return answer(v1alpha1.ApprovalPending)
}

func (*panel) Poll(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return answer(v1alpha1.ApprovalPending)
}

func (p *panel) Wait(_ context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	if ref.Number > len(p.answers) {
		return gatewayrpc.Answer{}, errParked
	}
	given := p.answers[ref.Number-1]
	given.Name = fmt.Sprint("approval-", ref.Number)
	return given, nil
}

func (p *panel) Claim(ctx context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return p.Wait(ctx, ref)
}

func by(person string) gatewayrpc.Answer {
	return gatewayrpc.Answer{Phase: v1alpha1.ApprovalApproved, DecidedBy: person}
}

func forRun(person string) gatewayrpc.Answer {
	return gatewayrpc.Answer{Phase: v1alpha1.ApprovalApproved, DecidedBy: person, Scope: v1alpha1.ScopeRun}
}

var _ = Describe("A call that needs two people", func() {
	var (
		people *panel
		run    *testRun
	)
	BeforeEach(func() {
		gate, err := policy.LoadGate([]json.RawMessage{[]byte(`{"spec": {"approvals": {"required": 2}, "permissions": {"mode": "strict"}}}`)}, false)
		Expect(err).To(Succeed())
		people, run = &panel{}, &testRun{gate: gate, ctx: context.Background()}
	})

	// callInNewPod makes a call with a Dispatcher that has only the journal to go by.
	callInNewPod := func(request dispatch.Request) (dispatch.Result, error) {
		GinkgoHelper()
		toolbox, stop, err := localtoolbox.Start(run.ctx, GinkgoT().TempDir())
		Expect(err).To(Succeed())
		defer stop()
		d := dispatch.New(dispatch.Config{Policies: run, Approver: people, Toolbox: toolbox, Record: run.record, Checkpoints: true})
		defer d.Close()
		d.Provide(tool.SearchHistory, func(args tool.Args) (toolboxrpc.Result, error) { return run.serve(args["query"].(string)) })
		for _, e := range run.entries() {
			Expect(d.Replay(e)).To(Succeed())
		}
		Expect(d.Recover()).To(Succeed())
		return d.Call(run.ctx, request)
	}
	call := func(id string) (dispatch.Result, error) { return callInNewPod(needingApproval(id)) }
	expectToPark := func(request dispatch.Request) {
		GinkgoHelper()
		_, err := callInNewPod(request)
		Expect(err).To(MatchError(errParked))
	}
	haveRun := HaveField("Ran", true)

	It("runs only after the second, even in a new pod", func() {
		people.answers = []gatewayrpc.Answer{by("alice")}
		expectToPark(needingApproval("a"))
		Expect(run.seen()).To(BeEmpty())
		people.answers = append(people.answers, by("bob"))
		Expect(call("a")).To(haveRun)
		Expect(people.asks).To(HaveExactElements(
			HaveField("ApprovedBy", BeEmpty()), And(HaveField("Required", BeEquivalentTo(2)), HaveField("ApprovedBy", ConsistOf("alice")))))
	})

	DescribeTable("does not run", func(second gatewayrpc.Answer, why string) {
		people.answers = []gatewayrpc.Answer{by("alice")}
		expectToPark(needingApproval("a"))
		people.answers = append(people.answers, second)
		Expect(call("a")).To(HaveField("Refusal", ContainSubstring(why)))
		Expect(run.seen()).To(BeEmpty())
	},
		Entry("after one rejection", gatewayrpc.Answer{Phase: v1alpha1.ApprovalRejected, DecidedBy: "bob"}, "rejected"),
		Entry("if one person approves twice", by("alice"), "different people"),
		Entry("if an approval has no name", by(""), "different people"),
	)

	It("counts again from the person who edits it", func() {
		edit := by("bob")
		edit.EditedArguments = []byte(`{"query":"edited"}`)
		people.answers = []gatewayrpc.Answer{by("alice"), edit, by("alice")}
		Expect(call("a")).To(HaveField("Text", HavePrefix("done edited")))
		Expect(people.asks[2]).To(And(HaveField("ApprovedBy", ConsistOf("bob")), HaveField("Args", HaveKeyWithValue("query", "edited"))))
	})

	It("is approved for the run if both say so", func() {
		people.answers = []gatewayrpc.Answer{forRun("alice"), forRun("bob")}
		Expect(call("a")).To(haveRun)
		Expect(call("b")).To(haveRun)
		Expect(people.asks).To(HaveLen(2))
	})

	DescribeTable("is approved once if only one says for the run", func(first, second gatewayrpc.Answer, offeredToSecond bool) {
		people.answers = []gatewayrpc.Answer{first, second}
		Expect(call("a")).To(haveRun)
		offered := people.asks[1].RunScope != ""
		Expect(offered).To(Equal(offeredToSecond))
		expectToPark(needingApproval("b"))
		Expect(people.asks[2].ApprovedBy).To(BeEmpty())
	}, Entry("the first", forRun("alice"), by("bob"), true), Entry("the second", by("alice"), forRun("bob"), false))

	It("shows them the rule, and the end of what the model said", func() {
		request := needingApproval("a")
		request.Explanation = strings.Repeat("é", 5000) + " So I search."
		expectToPark(request)
		Expect(people.asks[0].ModelSaid).To(MatchRegexp(`^\.\.\.é{200,250} So I search\.$`))
		Expect(people.asks[0].Rules).To(ConsistOf(HaveField("Rule", "permissions.mode: strict")))
	})
})
