package modelproxy_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/harness/modelproxy"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

func block(one string) string { return `"messages":[{"role":"user","content":[` + one + `]}]` }
func part(one string) string  { return `"input":[{"role":"user","content":[` + one + `]}]` }

func (r *rig) expectRefusal(got answer, status int, cause string) {
	GinkgoHelper()
	Expect(got.status).To(Equal(status))
	Expect(gjson.Get(got.body, "error.message").Str).To(ContainSubstring(cause))
	Expect(r.refused).To(Receive(ContainSubstring(cause)))
	Expect(r.seen).To(BeEmpty())
	Expect(r.arrived).To(BeEmpty())
}

var _ = Describe("A request", func() {
	DescribeTable("is refused on another route", func(api provider.API, line string) {
		r := newRig(api).start()
		r.expectRefusal(read(r.send(line, `{"model":"m"}`)), http.StatusNotFound, "is not served")
	},
		Entry(nil, messages, "GET /v1/messages"),
		Entry(nil, messages, "POST /v1/messages/batches"),
		Entry(nil, messages, "POST /v1/messages/../files"),
		Entry(nil, messages, "POST /v1/%6dessages"),
		Entry(nil, messages, "POST /v1/responses"),
		Entry(nil, messages, "POST http://other.invalid/v1/messages"),
		Entry(nil, messages, "CONNECT other.invalid:443"),
		Entry(nil, responses, "POST /v1/responses/compact"),
		Entry(nil, responses, "POST /v1/messages/count_tokens"),
	)

	DescribeTable("is refused for its body", func(body, cause string) {
		r := newRig(messages).start()
		r.expectRefusal(read(r.send("POST /v1/messages", body)), http.StatusBadRequest, cause)
	},
		Entry("another model", `{"model":"large"}`, `"large" is not the run's`),
		Entry("no model", `{}`, "is not the run's"),
		Entry("a list", `[]`, "not a JSON object"),
		Entry("two objects", `{"model":"m"}{"model":"large"}`, "not a JSON object"),
		Entry("broken UTF-8", "{\"model\":\"m\",\"system\":\"\xff\"}", "UTF-8"),
		Entry("great depth", `{"model":"m","system":`+strings.Repeat("[", 20000)+strings.Repeat("]", 20000)+`}`, "not a JSON object"),
	)

	It("is refused for its size before it is read", func() {
		r := newRig(messages).start()
		r.expectRefusal(read(r.send("POST /v1/messages", "", "Content-Length: 17000000")), http.StatusRequestEntityTooLarge, "over 16 MiB")
	})

	It("is refused for its size if it states none", func() {
		r := newRig(messages).start()
		conn := r.send("POST /v1/messages", "", "Transfer-Encoding: chunked")
		Expect(conn.Write([]byte("1000001\r\n" + strings.Repeat(" ", 1<<24+1) + "\r\n0\r\n\r\n"))).Error().NotTo(HaveOccurred())
		r.expectRefusal(read(conn), http.StatusRequestEntityTooLarge, "over 16 MiB")
	})

	DescribeTable("is refused for a field", func(api provider.API, fields, cause string) {
		r := newRig(api).start()
		r.expectRefusal(read(r.ask(fields)), http.StatusBadRequest, cause)
	},
		Entry(nil, messages, `"model":"large"`, "twice"),
		Entry(nil, messages, `"mod\u0065l":"large"`, "twice"),
		Entry(nil, messages, `"Model":"large"`, "Model"),
		Entry(nil, messages, `"models":["large"]`, "models"),
		Entry(nil, messages, `"fallbacks":[{"model":"large"}]`, "fallbacks"),
		Entry(nil, messages, `"plugins":[{"id":"web"}]`, "plugins"),
		Entry(nil, messages, `"mcp_servers":[{"url":"https://other.invalid"}]`, "mcp_servers"),
		Entry(nil, messages, `"container":"c"`, "container"),
		Entry(nil, messages, `"inference_geo":"us"`, "inference_geo"),
		Entry(nil, messages, `"tools":[{"type":"web_search_20250305","name":"web_search"}]`, "web_search"),
		Entry(nil, messages, `"tools":[{"name":"a"},{"typ\u0065":"code_execution_20250825"}]`, "code_execution"),
		Entry(nil, messages, `"tools":{"type":"web_fetch"}`, "must be a list"),
		Entry(nil, messages, `"context_management":{"edits":[{"type":"compact_20260112"}]}`, "compact"),
		Entry(nil, messages, `"system":[{"type":"image","source":{"type":"url","url":"https://other.invalid"}}]`, `"url"`),
		Entry(nil, messages, block(`{"type":"document","source":{"type":"file","file_id":"f"}}`), `"file"`),
		Entry(nil, messages, block(`{"type":"document","source":{"type":"content","content":[]}}`), `"content"`),
		Entry(nil, messages, block(`{"type":"tool_result","content":[{"type":"image","source":{"type":"url"}}]}`), `"url"`),
		Entry(nil, messages, block(`{"type":"image","source":{"type":"base64"},"source":{"type":"url"}}`), "twice"),
		Entry(nil, messages, block(`{"type":"container_upload","file_id":"f"}`), "container_upload"),
		Entry(nil, messages, block(`{"type":"server_tool_use","name":"web_fetch"}`), "server_tool_use"),
		Entry(nil, responses, `"previous_response_id":"r"`, "previous_response_id"),
		Entry(nil, responses, `"conversation":"c"`, "conversation"),
		Entry(nil, responses, `"prompt":{"id":"p"}`, "prompt"),
		Entry(nil, responses, `"background":true`, "background"),
		Entry(nil, responses, `"store":true`, "store"),
		Entry(nil, responses, `"store":"true"`, "store"),
		Entry(nil, responses, `"include":["file_search_call.results"]`, "file_search"),
		Entry(nil, responses, `"tools":[{"type":"web_search"}]`, "web_search"),
		Entry(nil, responses, `"tool_choice":{"type":"image_generation"}`, "image_generation"),
		Entry(nil, responses, `"tools":[{"type":"namespace","name":"n","tools":[{"type":"mcp"}]}]`, "mcp"),
		Entry(nil, responses, `"input":[{"type":"additional_tools","tools":[{"type":"code_interpreter"}]}]`, "code_interpreter"),
		Entry(nil, responses, `"input":[{"type":"tool_search_output","tools":[{"type":"mcp"}]}]`, "tool_search_output"),
		Entry(nil, responses, `"input":[{"type":"item_reference","id":"i"}]`, "item_reference"),
		Entry(nil, responses, `"instructions":[{"type":"item_reference"}]`, "instructions"),
		Entry(nil, responses, part(`{"type":"input_image","image_url":"https://other.invalid"}`), "data: URL"),
		Entry(nil, responses, part(`{"type":"input_image","file_id":"f"}`), "file_id"),
		Entry(nil, responses, part(`{"type":"input_file","file_url":"https://other.invalid"}`), "file_url"),
		Entry(nil, responses, `"input":[{"type":"function_call_output","output":[{"type":"input_file","file_id":"f"}]}]`, "file_id"),
	)

	DescribeTable("loses what must not arrive", func(api provider.API, fields string) {
		r := newRig(api).start()
		Expect(read(r.ask(fields)).status).To(Equal(http.StatusOK))
		Expect((<-r.arrived).body).NotTo(ContainSubstring("BAD"))
	},
		Entry(nil, messages, `"speed":"BAD","service_tier":"BAD","metadata":{"user_id":"BAD"}`),
		Entry(nil, messages, `"tools":[{"type":"custom","type":"BAD","Type":"BAD","name":"a","allowed_callers":["BAD"]}]`),
		Entry(nil, messages, block(`{"type":"text","text":"a","cache_control":{"type":"ephemeral","ttl":"BAD"}}`)),
		Entry(nil, messages, block(`{"type":"image","source":{"type":"base64","data":"AA==","url":"BAD"},"Source":"BAD"}`)),
		Entry(nil, responses, `"service_tier":"BAD","prompt_cache_retention":"BAD","reasoning":{"mode":"BAD"}`),
		Entry(nil, responses, `"input":[{"id":"BAD"},{"type":"reasoning","id":"BAD"},{"role":"user","tools":[{"type":"BAD"}]}]`),
	)

	It("arrives with the run's credential, and with none of the harness's headers but harmless betas", func() {
		r := newRig(messages).start()
		read(r.ask(`"max_tokens":9`, "X-Api-Key: BAD", "Authorization: Bearer BAD", "Cookie: BAD", "Anthropic-Version: BAD",
			"Anthropic-Beta: claude-code-20250219,context-1m-2025-08-07,fast-mode-2026-02-01",
			"Anthropic-Beta: mcp-client-2025-11-20, thinking-display-updates-2026-08-18"))
		got := <-r.arrived
		Expect(got.target).To(Equal("/v1/messages"))
		Expect(got.header).To(ContainElement(ContainElement(ContainSubstring(key))))
		Expect(got.header).NotTo(ContainElement(ContainElement(ContainSubstring("BAD"))))
		Expect(got.header.Values("Anthropic-Beta")).To(Equal([]string{"claude-code-20250219,thinking-display-updates-2026-08-18"}))
	})

	const schema = `{"properties":{"url":{"type":"string"},"file_id":{"maximum":12345678901234567890}}}`
	DescribeTable("of a real harness arrives whole", func(api provider.API, fields string, tools ...string) {
		r := newRig(api).start()
		read(r.ask(fields))
		var got arrival
		Expect(r.arrived).To(Receive(&got))
		Expect(got.body).To(MatchJSON(`{"model":"m",` + fields + `}`))
		Expect(got.body).To(ContainSubstring(schema))
		Expect(r.seen).To(Receive(Equal(modelproxy.Request{Tools: tools, Texts: []string{"First", "Second"}})))
	},
		Entry("Claude Code", messages, `"stream":true,"max_tokens":9000,"thinking":{"type":"adaptive","display":"updates"},
			"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]},"output_config":{"effort":"high"},
			"system":[{"type":"text","text":"Work.","cache_control":{"type":"ephemeral"}}],
			"tools":[{"name":"mcp__gate__run","description":"Runs.","input_schema":`+schema+`}],
			"messages":[{"role":"user","content":"First"},{"role":"system","content":"Note"},
			{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s"},{"type":"tool_use","id":"c","name":"n","input":{"url":"u"}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":[{"type":"text","text":"No"}]},
			{"type":"text","text":"Second"}]}]`, "mcp__gate__run"),
		Entry("Codex", responses, `"stream":true,"store":false,"tool_choice":"auto","parallel_tool_calls":true,"prompt_cache_key":"k",
			"reasoning":{"effort":"high","summary":"auto"},"include":["reasoning.encrypted_content"],
			"tools":[{"type":"function","name":"list","strict":false,"parameters":`+schema+`}],
			"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"mcp__gate","tools":[{"type":"function","name":"run"}]}]},
			{"type":"message","role":"user","content":[{"type":"input_text","text":"First"}]},
			{"type":"reasoning","summary":[],"encrypted_content":"s"},
			{"type":"function_call","namespace":"mcp__gate","name":"run","arguments":"{}","call_id":"c"},
			{"type":"function_call_output","call_id":"c","output":[{"type":"input_text","text":"No"}]},
			{"type":"message","role":"user","content":"Second"}]`, "list", "mcp__gate__run"),
	)

	const thinks = `"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999}`
	DescribeTable("gets the run's settings", func(api provider.API, settings v1alpha1.Model, fields, want string) {
		r := newRig(api)
		r.config.Model = settings
		read(r.start().ask(fields))
		Expect((<-r.arrived).body).To(MatchJSON(`{"model":"m","stream":true,` + want + `}`))
	},
		Entry("a lower limit stays", messages, v1alpha1.Model{MaxOutputTokens: 100}, `"max_tokens":50`, `"max_tokens":50`),
		Entry("a huge limit", messages, v1alpha1.Model{MaxOutputTokens: 100}, `"max_tokens":1e30`, `"max_tokens":100`),
		Entry("a negative limit", messages, v1alpha1.Model{MaxOutputTokens: 100}, `"max_tokens":-1`, `"max_tokens":100`),
		Entry("a budget over the limit", messages, v1alpha1.Model{MaxOutputTokens: 4000}, thinks,
			`"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":3000}`),
		Entry("an effort, for a model that has only a budget", messages, v1alpha1.Model{ReasoningEffort: "low"}, thinks,
			`"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":4096}`),
		Entry("no room to think", messages, v1alpha1.Model{MaxOutputTokens: 1024}, thinks, `"max_tokens":1024`),
		Entry("a temperature that rules thinking out", messages, v1alpha1.Model{Temperature: new(0.0)}, thinks, `"max_tokens":32000,"temperature":0`),
		Entry("no limit, and no word on storing", responses, v1alpha1.Model{MaxOutputTokens: 100, Temperature: new(0.5)}, `"temperature":2`,
			`"max_output_tokens":100,"temperature":0.5,"store":false`),
	)

	It("is refused if a list has too many elements", func() {
		r := newRig(responses).start()
		got := read(r.ask(`"input":[{}` + strings.Repeat(",{}", 100_000) + `]`))
		Expect(got.body).To(ContainSubstring("input: it has more than 100000 elements"))
		Expect(r.arrived).To(BeEmpty())
	})

	It("takes Vertex's form", func() {
		r := newRig(messages)
		r.client.Name, r.client.BaseURL = "vertex:m", "/v1/projects/p/locations/l"
		read(r.start().ask(`"max_tokens":9`))
		got := <-r.arrived
		Expect(got.target).To(HaveSuffix("/models/m:streamRawPredict"))
		Expect(got.body).To(MatchJSON(`{"anthropic_version":"vertex-2023-10-16","stream":true,"max_tokens":9}`))
	})

	It("to count tokens is answered without the provider", func() {
		r := newRig(messages).start()
		got := read(r.send("POST /v1/messages/count_tokens?beta=true", `{"model":"m","system":"`+strings.Repeat("word", 1000)+`"}`))
		Expect(gjson.Get(got.body, "input_tokens").Int()).To(BeNumerically("~", 1000, 10))
		Expect(r.seen).To(BeEmpty())
		Expect(r.arrived).To(BeEmpty())
	})
})
