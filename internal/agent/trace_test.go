//go:build linux

package agent_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/agent/tracing/tracingtest"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// traced starts the run's first pod. It and later ones have a tracer.
func (r *run) traced(endpoint string, content bool) *run {
	r.traceTo, r.traceContent = endpoint, content
	return r.start()
}

// span matches one by its name, and by attributes that are given as key, value, key, value.
func span(name string, pairs ...any) OmegaMatcher {
	all := []OmegaMatcher{HaveField("Name", name)}
	failed := false
	for i := 0; i < len(pairs); i += 2 {
		all, failed = append(all, HaveField("Attributes", HaveKeyWithValue(pairs[i], pairs[i+1]))), failed || pairs[i] == "error.type"
	}
	return And(append(all, HaveField("Failed", failed))...)
}

var _ = Describe("A traced run", func() {
	const rule, verdict, wait = "gatehouse.verdict.rule", "gatehouse.verdict", "gatehouse.approval.wait"
	var receiver *tracingtest.Receiver
	var endpoint string
	BeforeEach(func() {
		receiver = &tracingtest.Receiver{}
		server := httptest.NewServer(receiver)
		DeferCleanup(server.Close)
		endpoint = server.URL
	})

	// oneTrace checks that the last span holds all the others, and that none came twice.
	oneTrace := func() []tracingtest.Span {
		GinkgoHelper()
		spans := receiver.Spans()
		root := spans[len(spans)-1]
		seen := map[string]bool{root.ID: true}
		Expect(root.Parent).To(BeEmpty())
		for _, s := range spans[:len(spans)-1] {
			Expect(s).To(And(HaveField("Trace", root.Trace), HaveField("Parent", root.ID),
				HaveField("Start", BeTemporally(">=", root.Start)), HaveField("End", BeTemporally("<=", root.End))))
			Expect(seen).NotTo(HaveKey(s.ID))
			seen[s.ID] = true
		}
		return spans
	}

	DescribeTable("has a span for itself, for each request and for each call", func(parallel bool) {
		r := newRun(nil, calls(write("out/a"), write("secrets/a"), write("b"), write("c"), bash("false"), script.Call{Tool: "read_file", RawArgs: "{"}), done)
		r.spec.ParallelToolCalls, r.spec.Model.Temperature, r.spec.Verify = parallel, new(0.0), &v1alpha1.Verify{Command: "true"}
		r.traced(endpoint, false).approve(1)
		r.decide(2, v1alpha1.ApprovalRejected, "")
		usage := r.succeeds().Usage

		spans := oneTrace()
		Expect(spans).To(ConsistOf(
			And(HaveField("Kind", tracepb.Span_SPAN_KIND_CLIENT), span("chat m", "gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai",
				"gen_ai.request.model", "m", "gen_ai.request.temperature", 0.0, "server.address", "127.0.0.1", "gen_ai.response.finish_reasons", []any{"tool_call"},
				"gen_ai.usage.input_tokens", int(r.entries(journal.Turn)[0].Usage.InputTokens))),
			span("execute_tool write_file", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "write_file", "gen_ai.tool.call.id", "1.1",
				verdict, "allow", rule, "ToolPolicy/p gating.default"),
			span("execute_tool write_file", verdict, "block", rule, "ToolPolicy/p gating.rules[0]", "error.type", "Blocked"),
			span("execute_tool write_file", verdict, "approve", rule, "ToolPolicy/p gating.rules[1]",
				"gatehouse.approval.name", "run-1", "gatehouse.approval.phase", "Approved", wait, BeNumerically(">", 0)),
			span("execute_tool write_file", "gatehouse.approval.phase", "Rejected", "error.type", "NotApproved"),
			span("execute_tool run_command", verdict, "allow", "error.type", "ToolError"),
			span("execute_tool read_file", "error.type", "InvalidCall"),
			span("chat m", "gen_ai.response.finish_reasons", []any{"stop"}),
			span("execute_tool run_command", "gen_ai.tool.call.id", "2.verify", rule, "spec.verify"),
			span("invoke_agent run", "gen_ai.operation.name", "invoke_agent", "gatehouse.run.phase", "Succeeded", "service.name", "gatehouse-agent",
				"k8s.namespace.name", "team", "gen_ai.usage.input_tokens", int(usage.InputTokens), "gen_ai.usage.output_tokens", int(usage.OutputTokens)),
		))
	}, Entry("one call at a time", false), Entry("with parallel calls", true))

	Describe("with private words wherever they can be", func() {
		places := []string{"prompt", "instructions", "thought", "path", "file", "command", "url", "key", "tool", "comment", "answer", "error"}
		finish := func(content bool) {
			r := newRun(tree{"hush-path": "hush-file"}, script.Turn{Say: "hush-thought", Calls: []script.Call{
				{Tool: "read_file", Args: args{"path": "hush-path"}}, bash("hush-command"), {Tool: "fetch_url", Args: args{"url": endpoint + "/hush-url"}},
				{Tool: "find_files", Args: args{"pattern": "hush-key"}}, {Tool: "hush-tool"}, write("a"),
			}}, script.Turn{Say: "hush-answer", Truncated: true}, failing(script.Failure{Status: 400, Message: "hush-error " + rightKey}))
			r.spec.Prompt, r.spec.Instructions = "hush-prompt", "hush-instructions"
			r.gateway.state.policies = policyOf(`{profile: full, network: {allow: []}, commands: {default: block}, gating: {default: allow, rules: [
			  {tools: [write_file], action: approve}, {tools: [find_files], action: allow, when: "{'a': true}[args.pattern]"}]}}`)
			r.traced(endpoint, content).decide(1, v1alpha1.ApprovalRejected, "hush-comment")
			r.ends(v1alpha1.RunFailed, v1alpha1.ReasonModelError)
			Expect(receiver.Raw()).NotTo(ContainSubstring(rightKey))
			Expect(r.entries(journal.Verdict)).To(ContainElements( // so the explanations are no place to take the rule from whole
				HaveField("Reason", ContainSubstring("hush-command")), HaveField("Reason", ContainSubstring("127.0.0.1")), HaveField("Reason", ContainSubstring("hush-key"))))
		}

		It("sends none of them by default", func() {
			finish(false)
			Expect(receiver.Raw()).NotTo(ContainSubstring("hush"))
			Expect(oneTrace()).To(ContainElements(
				span("execute_tool run_command", rule, "ToolPolicy/p commands.default", "error.type", "Blocked"),
				span("execute_tool fetch_url", rule, "ToolPolicy/p network.allow", "error.type", "Blocked"),
				span("execute_tool find_files", rule, "ToolPolicy/p gating.rules[1].when", "error.type", "Blocked"),
				span("execute_tool unknown", rule, "ToolPolicy/p has no such tool", "error.type", "Blocked"),
				span("chat m", "gen_ai.response.finish_reasons", []any{"length"}),
				span("chat m", "error.type", "BadRequest"),
				span("invoke_agent run", "gatehouse.run.phase", "Failed", "error.type", "ModelError"),
			))
		})

		It("sends them when content is asked for, but never the API key", func() {
			finish(true)
			for _, place := range places {
				Expect(strings.Contains(receiver.Raw(), "hush-"+place)).To(BeTrue(), place)
			}
			Expect(oneTrace()).To(ContainElements(
				span("chat m", "gen_ai.input.messages", MatchJSON(`[{"role": "user", "parts": [{"type": "text", "content": "hush-prompt"}]}]`)),
				span("execute_tool read_file", "gen_ai.tool.call.arguments", MatchJSON(`{"path": "hush-path"}`), "gen_ai.tool.call.result", ContainSubstring("hush-file")),
			))
		})
	})

	It("is one trace over several pods, with the whole wait on the call that was parked", func() {
		r := newRun(nil, calls(write("out/a"), write("b")), done).persistent(0)
		r.traced(endpoint, false).leaves(v1alpha1.ReasonParked)
		parked := time.Now()
		r.again().leaves(v1alpha1.ReasonParked).approve(1)
		away := time.Since(parked)
		r.again().succeeds()
		Expect(oneTrace()).To(HaveExactElements(
			span("chat m"),
			span("execute_tool write_file", "gen_ai.tool.call.id", "1.1"),
			span("execute_tool write_file", "gen_ai.tool.call.id", "1.2", wait, BeNumerically(">=", away.Seconds())),
			span("chat m"),
			span("invoke_agent run", "gatehouse.run.phase", "Succeeded"),
		))
	})

	DescribeTable("ends the span of a call that still waits", func(stop func(*run), root OmegaMatcher) {
		r := newRun(nil, calls(write("a")), done).traced(endpoint, false)
		Eventually(r.entries).WithArguments(journal.Approval).ShouldNot(BeEmpty())
		stop(r)
		Eventually(r.returned).Should(BeClosed())
		Expect(oneTrace()).To(HaveExactElements(span("chat m"), span("execute_tool write_file", wait, BeNumerically(">", 0), "error.type", "Unfinished"), root))
	},
		Entry("when it is cancelled", func(r *run) { r.assign(func(s *gatewayState) { s.spec.Cancel = true }) }, span("invoke_agent run", "gatehouse.run.phase", "Cancelled")),
		Entry("when its only pod is stopped", func(r *run) { r.terminate() }, span("invoke_agent run", "error.type", "PodLost")),
	)

	It("has its result acknowledged before it waits for a receiver that hangs, and then gives up", func() {
		var r *run
		finishes, release := make(chan []gatewayrpc.Finish, 1), make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			finishes <- r.gateway.seen().finishes
			<-release
		}))
		defer server.Close()
		defer close(release)
		r = newRun(nil, calls(write("out/a")), done)
		r.traced(server.URL, false).succeeds()
		Expect(finishes).To(Receive(HaveLen(1)))
		Expect(r.gateway.seen().spansLost).To(ConsistOf(HaveField("Problem", ContainSubstring("did not answer in time"))))
	})

	It("sends its spans only through the gateway if the gateway says so", func() {
		direct := &tracingtest.Receiver{}
		server := httptest.NewServer(direct)
		defer server.Close()
		r := newRun(nil, done)
		r.gateway.state.relayTo = endpoint
		r.traced(server.URL, false).succeeds()
		Expect(oneTrace()).To(HaveExactElements(span("chat m"), span("invoke_agent run")))
		Expect(direct.Spans()).To(BeEmpty())
		Expect(r.gateway.seen().spansLost).To(BeEmpty())
	})
})
