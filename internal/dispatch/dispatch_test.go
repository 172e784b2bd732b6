package dispatch_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/dispatch/usage"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("A call without a turn", func() {
	It("has all its entries in the journal, and counts towards the run's usage", func() {
		r := newRun()
		Expect(r.Call(r.ctx, allowed("a"))).To(And(HaveField("Ran", true), HaveField("Text", "done a")))
		Expect(r.entries()).To(HaveExactElements(
			journal.Entry{Type: journal.Call, Call: "a", Tool: tool.ReadTurn, Text: `{"ref":"a"}`},
			HaveField("Type", journal.Verdict), HaveField("Type", journal.Intent), HaveField("Type", journal.Result),
		))
		var meter usage.Meter
		for _, e := range r.entries() {
			meter.Apply(e)
		}
		Expect(meter.Total()).To(Equal(v1alpha1.Usage{ToolCalls: 1, Verdicts: v1alpha1.Verdicts{Allow: 1}}))
	})

	DescribeTable("does not run", func(request dispatch.Request, why string) {
		r := newRun()
		r.decisions <- v1alpha1.ApprovalRejected
		request.ID, request.IfDenied = "a", " Denied."
		Expect(r.Call(r.ctx, request)).To(And(HaveField("Ran", false), HaveField("IsError", true), HaveField("Text", MatchRegexp(why))))
		Expect(r.entries()).NotTo(ContainElement(HaveField("Type", journal.Intent)))
	},
		Entry("if it is blocked", dispatch.Request{Tool: tool.CreateDirectory, Arguments: `{"path":"d"}`}, `blocked.* Denied\.$`),
		Entry("if a person rejects it", needingApproval("a"), `rejected.* Denied\.$`),
		Entry("if its arguments are not JSON", dispatch.Request{Tool: tool.ReadTurn, Arguments: "{"}, "not a JSON object"),
		Entry("if its arguments do not fit", dispatch.Request{Tool: tool.ReadTurn, Arguments: "{}"}, `"ref" is missing`),
		Entry("if the driver distrusts its arguments", dispatch.Request{Tool: tool.ReadTurn, Arguments: `{"ref":"a"}`, Defect: "Cut."}, `Cut\.$`),
	)
})

var _ = Describe("At most once", func() {
	It("refuses an id while its call runs, after it has ended, and in a later pod", func() {
		r := newRun()
		release := r.hold("a")
		done := r.start(allowed("a"))
		Eventually(r.seen).Should(ContainElement("start a"))
		Expect(r.Call(r.ctx, allowed("a"))).Error().To(MatchError(dispatch.ErrRepeatedID))
		release()
		Eventually(done).Should(Receive())
		Expect(r.Call(r.ctx, allowed("a"))).Error().To(MatchError(dispatch.ErrRepeatedID))
		Expect(newRun(r.entries()...).Call(r.ctx, allowed("a"))).Error().To(MatchError(dispatch.ErrRepeatedID))
		Expect(r.seen()).To(HaveExactElements("start a", "end a"))
	})

	It("runs an approved call once, or reports it as interrupted, wherever the first pod stopped", func() {
		first := newRun()
		first.decisions <- v1alpha1.ApprovalApproved
		Expect(first.Call(first.ctx, needingApproval("a"))).To(HaveField("Ran", true))
		whole := first.entries()
		intent := slices.IndexFunc(whole, func(e journal.Entry) bool { return e.Type == journal.Intent })
		checkpoint := slices.IndexFunc(whole, func(e journal.Entry) bool { return e.Type == journal.Checkpoint })

		for written := range whole {
			r := newRun(slices.Clone(whole[:written])...)
			r.decisions <- v1alpha1.ApprovalApproved
			_, err := r.Call(r.ctx, needingApproval("a"))
			switch {
			case written > intent:
				Expect(err).To(MatchError(dispatch.ErrRepeatedID))
				Expect(r.seen()).To(BeEmpty())
				Expect(r.entries()[written:]).To(HaveExactElements(HaveField("Reason", journal.Interrupted)))
			case written > checkpoint:
				Expect(r.seen()).To(HaveExactElements("start a", "end a"), "after %d entries", written)
			default:
				Expect(r.seen()).To(HaveExactElements("ask a", "start a", "end a"), "after %d entries", written)
			}
			Expect(slices.DeleteFunc(r.entries(), func(e journal.Entry) bool { return e.Type != journal.Call })).To(HaveLen(1))
		}
	})

	It("runs again a call that found its file changed, and so did nothing", func() {
		r := newRun(journal.Entry{Type: journal.Intent, Call: "a"}, journal.Entry{Type: journal.Approval, Call: "a", Phase: journal.Void})
		Expect(r.Call(r.ctx, allowed("a"))).To(HaveField("Ran", true))
	})
})

var _ = Describe("Calls that arrive at once", func() {
	It("run side by side if they need no approval", func() {
		r := newRun()
		r.hold("a")
		r.start(allowed("a"))
		Eventually(r.seen).Should(ContainElement("start a"))
		Expect(r.Call(r.ctx, allowed("b"))).To(HaveField("Ran", true))
	})

	It("are kept away from a call that needs approval, from its question to its result", func() {
		r := newRun()
		releaseBefore, releaseApproved := r.hold("before"), r.hold("approved")
		r.start(allowed("before"))
		Eventually(r.seen).Should(ContainElement("start before"))
		r.start(needingApproval("approved"))
		Consistently(r.seen).Should(HaveLen(1))

		releaseBefore()
		Eventually(r.seen).Should(ContainElement("ask approved"))
		after := r.start(allowed("after"))
		Consistently(r.seen).Should(HaveLen(3))

		r.decisions <- v1alpha1.ApprovalApproved
		Eventually(r.seen).Should(ContainElement("start approved"))
		Consistently(r.seen).Should(HaveLen(4))

		releaseApproved()
		Eventually(after).Should(Receive())
		Expect(r.seen()).To(HaveExactElements("start before", "end before", "ask approved", "start approved", "end approved", "start after", "end after"))
	})

	It("wait in a later pod for the call that a person was asked about", func() {
		first := newRun()
		first.start(needingApproval("a"))
		Eventually(first.seen).Should(ContainElement("ask a"))

		r := newRun(first.entries()...)
		other := r.start(allowed("b"))
		Consistently(r.seen).Should(BeEmpty())
		r.decisions <- v1alpha1.ApprovalApproved
		Expect(r.Call(r.ctx, needingApproval("a"))).To(HaveField("Ran", true))
		Eventually(other).Should(Receive())
		Expect(r.seen()).To(HaveExactElements("start a", "end a", "start b", "end b"))
	})

	It("do not start an MCP server while a person is asked", func() {
		r := newRun()
		r.start(needingApproval("a"))
		Eventually(r.seen).Should(ContainElement("ask a"))
		ctx, cancel := context.WithCancel(r.ctx)
		cancel()
		_, err := r.ListServer(ctx, r.gate, policy.Server{})
		Expect(err).To(BeIdenticalTo(context.Canceled))
	})

	It("see the deps that the approved call before them has left", func() {
		r := newRun()
		r.Provide(tool.SearchHistory, func(tool.Args) (toolboxrpc.Result, error) {
			count, _ := r.Deps()["count"].(int64)
			return toolboxrpc.Result{DepsPatch: fmt.Appendf(nil, `{"count":%d}`, count+1)}, nil
		})
		var results []<-chan dispatch.Result
		for i := range cap(r.decisions) {
			r.decisions <- v1alpha1.ApprovalApproved
			results = append(results, r.start(needingApproval(strconv.Itoa(i))))
		}
		for _, result := range results {
			Eventually(result).Should(Receive())
		}
		Expect(r.Deps()).To(HaveKeyWithValue("count", BeEquivalentTo(len(results))))
	})

	It("are asked about one at a time", func() {
		r := newRun()
		r.start(needingApproval("a"))
		Eventually(r.seen).Should(ContainElement("ask a"))
		r.start(needingApproval("b"))
		Consistently(r.seen).Should(HaveLen(1))
		r.decisions <- v1alpha1.ApprovalRejected
		Eventually(r.seen).Should(HaveExactElements("ask a", "ask b"))
	})

	It("stop waiting for the lock when their context ends", func() {
		r := newRun()
		r.start(needingApproval("a"))
		Eventually(r.seen).Should(ContainElement("ask a"))
		ctx, cancel := context.WithCancel(r.ctx)
		cancel()
		Expect(r.Call(ctx, allowed("b"))).Error().To(MatchError(context.Canceled))
	})

	It("keep the order of their list if an earlier pod has asked about a later one", func() {
		first := newRun()
		first.start(needingApproval("b"))
		Eventually(first.seen).Should(ContainElement("ask b"))
		r := newRun(first.entries()...)
		r.decisions <- v1alpha1.ApprovalApproved
		Expect(r.CallAll(r.ctx, []dispatch.Request{allowed("a"), needingApproval("b")})).
			To(HaveExactElements(HaveField("Text", "done a"), HaveField("Text", "done b")))
		Expect(r.seen()).To(HaveExactElements("start a", "end a", "start b", "end b"))
	})

	It("keep their order around an approval if they come as a list", func() {
		r := newRun()
		r.decisions <- v1alpha1.ApprovalApproved
		Expect(r.CallAll(r.ctx, []dispatch.Request{allowed("a"), needingApproval("b"), allowed("c")})).
			To(HaveExactElements(HaveField("Text", "done a"), HaveField("Text", "done b"), HaveField("Text", "done c")))
		Expect(r.seen()).To(HaveExactElements("start a", "end a", "ask b", "start b", "end b", "start c", "end c"))
	})
})
