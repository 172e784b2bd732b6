//go:build linux

package agent_test

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp/mcptest"
)

var _ = Describe("An MCP server", func() {
	const allowing = "gating: {default: allow}"
	at := func(server *mcptest.Server, rest string) string {
		return `{mcpServers: [{name: s, url: "` + server.URL + `"}], ` + rest + `}`
	}
	under := func(spec string, turns ...script.Turn) *run {
		r := newRun(tree{"server.py": mcptest.Python}, turns...)
		r.gateway.state.policies = policyOf(spec)
		return r
	}
	change := func(r *run, spec string) { r.assign(func(s *gatewayState) { s.policies = policyOf(spec) }) }
	use := func(name string) script.Call { return script.Call{Tool: name, Args: args{"n": 1}} }
	away := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }

	It("has its tools behind the gate, whatever it says of them", func() {
		server := mcptest.NewServer("get", "put", "drop")
		r := under(at(server, "permissions: {deny: [s__drop]}"), calls(use("s__get"), use("s__put"), use("s__drop")), done).start()
		Expect(r.asked(1).Preview).To(ContainSubstring(server.URL))
		Expect(server.Calls()).To(BeEmpty())
		r.approve(1)
		r.decide(2, v1alpha1.ApprovalRejected, "")
		r.succeeds()
		Expect(server.Calls()).To(ConsistOf("get"))
		Expect(r.results()).To(HaveExactElements(`{"n":1}`, ContainSubstring("rejected"), ContainSubstring("blocked")))
		Expect(r.requests()[0].Tools).To(And(ContainElements("s__get", "s__put"), Not(ContainElement("s__drop"))))
		Expect(r.entries(journal.Connection)).To(ContainElement(HaveField("Connection.Host", "127.0.0.1")))
	})

	It("gets the arguments that a person saw or wrote, with no object added", func() {
		server := mcptest.NewServer()
		server.AddTool(&sdk.Tool{Name: "find", InputSchema: json.RawMessage(`{"type": "object", "properties": {"limit": {"default": 10},
			"sort": {"type": "object", "required": ["field"], "properties": {"direction": {"default": "asc"}}}}}`)},
			func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return mcptest.Text(string(call.Params.Arguments)), nil
			})
		r := under(at(server, ""), calls(use("s__find"), use("s__find")), done).start()
		Expect(json.Marshal(r.asked(1).Args)).To(MatchJSON(`{"limit":10,"n":1}`))
		r.approve(1)
		r.approveWith(2, "", json.RawMessage(`{"limit":2}`))
		r.succeeds()
		Expect(r.results()).To(HaveExactElements(`{"limit":10,"n":1}`, HavePrefix(`{"limit":2}`)))
	})

	It("cannot be swapped under an approval", func() {
		shown, other := mcptest.NewServer("get"), mcptest.NewServer("get")
		r := under(at(shown, ""), calls(use("s__get")), done).start()
		r.asked(1)
		change(r, at(other, ""))
		r.approve(1)
		Expect(r.asked(2).Preview).To(ContainSubstring(other.URL))
		Expect(other.Calls()).To(BeEmpty())
		r.approve(2)
		r.succeeds()
		Expect([][]string{shown.Calls(), other.Calls()}).To(HaveExactElements(BeEmpty(), ConsistOf("get")))
	})

	It("can be added and removed in mid-run", func() {
		server := mcptest.NewServer("get")
		r := under("{}", calls(write("a")), calls(use("s__get")), done).start()
		r.asked(1)
		change(r, at(server, ""))
		r.approve(1)
		r.asked(2)
		change(r, "{}")
		r.approve(2)
		r.succeeds()
		Expect(server.Calls()).To(BeEmpty())
		offers := HaveField("Tools", ContainElement("s__get"))
		Expect(r.requests()).To(HaveExactElements(Not(offers), offers, Not(offers)))
	})

	It("can change its tools between turns", func() {
		server := mcptest.NewServer("old", "kept")
		r := under(at(server, ""), calls(use("s__kept")), done)
		server.Add("kept", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			server.RemoveTools("old")
			time.Sleep(time.Second) // The news travels on another connection.
			return mcptest.Text("ok"), nil
		})
		r.start().approve(1)
		r.succeeds()
		offers := HaveField("Tools", ContainElement("s__old"))
		Expect(r.requests()).To(HaveExactElements(offers, Not(offers)))
	})

	It("holds the run up until it answers", func() {
		server := mcptest.NewServer("get")
		server.Fail(away)
		r := under(at(server, allowing), calls(use("s__get")), done).start()
		Eventually(r.reports).Should(ContainElement(HaveField("Waiting.Reason", v1alpha1.ReasonMCPUnavailable)))
		Expect(r.requests()).To(BeEmpty())
		server.Fail(nil)
		r.succeeds()
		Expect(server.Calls()).To(ConsistOf("get"))
	})

	It("fails the run if it never does", func() {
		server := mcptest.NewServer()
		server.Fail(away)
		r := under(at(server, allowing), done)
		r.outageTimeout = 100 * time.Millisecond
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonMCPUnavailable).Message).To(ContainSubstring("check its credential"))
	})

	It("gets parallel calls in order, and is started again after it dies", func() {
		r := under("{mcpServers: [{name: s, command: [python3, server.py]}], "+allowing+"}",
			calls(use("s__count"), use("s__count"), use("s__die"), use("s__count")), done)
		r.spec.ParallelToolCalls = true
		r.start().succeeds()
		Expect(r.results()).To(HaveExactElements("call 1", "call 2", MatchRegexp("^Error: .*last words"), "call 1"))
	})

	It("is stopped before a person is asked about a command, as it could change what they are shown", func() {
		r := under("{profile: coding, mcpServers: [{name: s, command: [python3, server.py]}], gating: {default: allow, rules: [{tools: [run_command], action: approve}]}}",
			calls(use("s__count"), use("s__count"), bash("true"), use("s__count")), done).start()
		r.decide(1, v1alpha1.ApprovalRejected, "")
		r.succeeds()
		Expect(r.results()).To(HaveExactElements("call 1", "call 2", ContainSubstring("rejected"), "call 1"))
	})

	It("is not started where a guardrail forbids its program", func() {
		r := under("{mcpServers: [{name: s, command: [touch, started]}], "+allowing+"}", done)
		r.gateway.state.policies = append(r.gateway.state.policies,
			[]byte(`{"kind": "ClusterToolPolicy", "spec": {"commands": {"default": "block", "unparseable": "block"}}}`))
		r.start().succeeds()
		Expect(r.files()).NotTo(HaveKey("started"))
		Expect(r.reports()).To(ContainElement(HaveField("Warning.Message", ContainSubstring("commands.default"))))
	})
})
