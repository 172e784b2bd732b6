package script_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/agent/model"
)

func TestScript(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Script")
}

var server *script.Server

var _ = BeforeEach(func() { server = script.NewServer("key") })

func call(method, path, body string) *httptest.ResponseRecorder {
	req := httptest.NewRequestWithContext(context.Background(), method, path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer key")
	req.Header.Set("Anthropic-Version", "2023-06-01")
	recorder := httptest.NewRecorder()
	server.ServeHTTP(recorder, req)
	return recorder
}

func put(text string) {
	GinkgoHelper()
	Expect(call(http.MethodPut, "/scripts/org/m", text)).To(HaveHTTPStatus(http.StatusNoContent))
}

// run is one conversation, held through the real client.
type run struct {
	config model.Config
	req    model.Request
}

func (r *run) next(results ...string) (model.Reply, error) {
	calls := r.req.Messages[len(r.req.Messages)-1].Calls
	for i, text := range results {
		r.req.Messages = append(r.req.Messages, model.Message{Role: model.ToolResult, CallID: calls[i].ID, Text: text})
	}
	client, err := model.New(r.config)
	Expect(err).NotTo(HaveOccurred())
	reply, err := client.Complete(context.Background(), r.req)
	if err == nil {
		r.req.Messages = append(r.req.Messages, model.Message{Role: model.Assistant, Text: reply.Text, Calls: reply.Calls})
	}
	return reply, err
}

var _ = DescribeTableSubtree("A script", func(provider, protocol string) {
	start := func() *run {
		listening := httptest.NewServer(server)
		DeferCleanup(listening.Close)
		return &run{
			config: model.Config{
				Name: provider + ":org/m", BaseURL: listening.URL + "/v1", APIKey: func() string { return "key" },
				Retry: model.RetryPolicy{Attempts: 3, FirstDelay: time.Millisecond},
			},
			req: model.Request{System: "Be brief.", Tools: []model.Tool{{Name: "sh"}}, Messages: []model.Message{{Role: model.User, Text: "Go"}}},
		}
	}

	It("makes its calls and speaks of their results", func() {
		put(`
turns:
- say: "On it: {{.Prompt}}"
  calls: [{tool: sh, args: {command: "écho 1 && cat <a", lines: 1000000}}, {tool: ls}]
- calls: [{tool: ls}]
- say: '{{.Turn}} {{trim .Last}} {{json .Results}} {{join .All "+"}}'`)
		r := start()
		Expect(r.next()).To(And(HaveField("Text", "On it: Go"), HaveField("Calls", Equal([]model.Call{
			{ID: "call_1_1", Name: "sh", Arguments: `{"command":"écho 1 && cat <a","lines":1000000}`},
			{ID: "call_1_2", Name: "ls", Arguments: `{}`},
		}))))
		Expect(r.next("a", "{{.Turn}}")).Error().NotTo(HaveOccurred())
		Expect(r.next("c\n")).To(HaveField("Text", `3 c ["c\n"] a+{{.Turn}}+c`+"\n"))
	})

	It("branches for each run on its own", func() {
		put(`turns: [{calls: [{tool: sh}]}, {when: ^rejected, calls: [{tool: ask}]}, {say: "Done after {{.Last}}"}]`)
		lucky, unlucky := start(), start()
		Expect(lucky.next()).Error().NotTo(HaveOccurred())
		Expect(unlucky.next()).Error().NotTo(HaveOccurred())
		Expect(unlucky.next("rejected")).To(HaveField("Calls", ConsistOf(HaveField("Name", "ask"))))
		Expect(lucky.next("ok")).To(HaveField("Text", "Done after ok"))
		Expect(unlucky.next("asking")).To(HaveField("Text", "Done after asking"))
	})

	It("loops until a condition holds", func() {
		put(`{loop: true, turns: [{when: ready, say: Done}, {calls: [{tool: sh}]}]}`)
		r := start()
		Expect(r.next()).To(HaveField("Calls", HaveLen(1)))
		Expect(r.next("wait")).To(HaveField("Calls", HaveLen(1)))
		Expect(r.next("ready")).To(HaveField("Text", "Done"))
	})

	It("cuts a call at the token limit, and says when it has run out", func() {
		put(`turns: [{truncated: true, calls: [{tool: sh, rawArgs: '{"comm'}]}]`)
		r := start()
		Expect(r.next()).To(And(HaveField("Truncated", true), HaveField("Calls", ConsistOf(HaveField("Arguments", `{"comm`)))))
		Expect(r.next("cut")).Error().To(MatchError(ContainSubstring("turn 2: the script has no turn left")))
	})

	It("fails as often as it is told to, for each run", func() {
		put(`turns: [{fail: {status: 529, times: 2}, say: Hi}]`)
		Expect(start().next()).To(HaveField("Text", "Hi"))
		Expect(start().next()).To(HaveField("Text", "Hi"))
		Expect(server.Requests("org/m")).To(HaveLen(6))
	})

	DescribeTable("fails for good", func(failure string, want model.Kind) {
		put(`turns: [{fail: ` + failure + `}]`)
		Expect(start().next()).Error().To(HaveField("Kind", want))
	},
		Entry(nil, `{status: 503}`, model.Unavailable),
		Entry(nil, `{status: 429, code: insufficient_quota}`, model.QuotaSpent),
		Entry(nil, `{status: 429, retryAfter: 3600}`, model.QuotaSpent),
		Entry(nil, `{status: 400, code: tool_use_failed}`, model.GarbledCall),
		Entry(nil, `{status: 400, message: prompt is too long}`, model.ContextOverflow),
	)

	It("breaks off as often as it is told to", func() {
		put(`turns: [{breakOff: 2, say: A reply that comes in several pieces, calls: [{tool: sh}]}]`)
		Expect(start().next()).To(HaveField("Text", "A reply that comes in several pieces"))
		Expect(server.Requests("org/m")).To(HaveLen(3))
	})

	It("refuses what its context window cannot hold, with the reply", func() {
		put(`{contextWindow: 1000, turns: [{say: Hi}]}`)
		r := start()
		r.config.MaxOutputTokens = 999
		Expect(r.next()).Error().To(And(HaveField("Kind", model.ContextOverflow), HaveField("Window", int64(1000))))
		r.config.MaxOutputTokens = 900
		Expect(r.next()).To(HaveField("Text", "Hi"))
	})

	It("keeps its place in a compacted history", func() {
		put(`turns: [{when: never, say: No}, {calls: [{tool: sh}]}, {when: ^a, calls: [{tool: sh}]}, {say: "{{.Turn}} {{.Prompt}} {{.Last}}"}]`)
		r := start()
		Expect(r.next()).Error().NotTo(HaveOccurred())
		Expect(r.next("a")).Error().NotTo(HaveOccurred())
		r.req.Messages = []model.Message{r.req.Messages[0], {Role: model.User, Text: "[Turns 1 to 1 were left out for room.]"}, r.req.Messages[3]}
		Expect(r.next("b")).To(HaveField("Text", "3 Go b"))
	})

	It("takes over from another model", func() {
		put(`turns: [{calls: [{tool: sh}]}]`)
		r := start()
		Expect(r.next()).Error().NotTo(HaveOccurred())
		put(`{firstTurn: 2, turns: [{say: "Then {{.Last}}"}]}`)
		Expect(r.next("a")).To(HaveField("Text", "Then a"))
	})

	It("is silent during a delay", func() {
		put(`turns: [{delay: 1h, say: Hi}]`)
		r := start()
		r.config.Retry.IdleTimeout = 10 * time.Millisecond
		Expect(r.next()).Error().To(MatchError(ContainSubstring("sent nothing")))
	})

	It("demands the server's key, or else its own", func() {
		put(`turns: [{say: Hi}]`)
		own := start()
		own.config.APIKey = func() string { return "own" }
		Expect(own.next()).Error().To(HaveField("Status", 401))
		put(`{apiKey: own, turns: [{say: Hi}]}`)
		Expect(start().next()).Error().To(HaveField("Status", 401))
		Expect(own.next()).To(HaveField("Text", "Hi"))
	})

	It("is an unknown model until it is stored", func() {
		Expect(start().next()).Error().To(HaveField("Status", 404))
		Expect(call(http.MethodGet, "/requests/org/m", "")).To(HaveHTTPStatus(http.StatusNotFound))
	})

	It("counts a long request as cached in the next", func() {
		put(`{loop: true, turns: [{calls: [{tool: sh}]}]}`)
		r := start()
		r.req.System = strings.Repeat("word", 2000)
		first, err := r.next()
		Expect(err).NotTo(HaveOccurred())
		Expect(first.Usage).To(And(HaveField("InputTokens", BeNumerically("~", 2000, 50)), HaveField("CachedInputTokens", BeZero())))
		Expect(r.next("ok")).To(HaveField("Usage", And(
			HaveField("CachedInputTokens", first.Usage.InputTokens), HaveField("OutputTokens", BeNumerically(">", 0)))))
	})

	It("shows what it was asked", func() {
		put(`turns: [{say: Hi}]`)
		r := start()
		r.config.Temperature, r.config.MaxOutputTokens = new(0.0), 99
		Expect(r.next()).Error().NotTo(HaveOccurred())
		var seen []script.Request
		Expect(json.Unmarshal(call(http.MethodGet, "/requests/org/m", "").Body.Bytes(), &seen)).To(Succeed())
		Expect(seen).To(HaveExactElements(HaveField("Time", Not(BeZero()))))
		Expect(seen).To(Equal([]script.Request{{
			Time: seen[0].Time, Protocol: protocol, Model: "org/m", System: "Be brief.", Tools: []string{"sh"}, Temperature: new(0.0), MaxTokens: 99, Stream: true,
			Messages: []script.Message{{Role: script.RoleUser, Text: "Go"}},
		}}))
	})
},
	Entry("over chat completions", "openai", "chat-completions"),
	Entry("over messages", "anthropic", "messages"),
)

var _ = Describe("The server", func() {
	const (
		chat, messages = "/v1/chat/completions", "/v1/messages"

		user        = `{"role":"user","content":"Go"}`
		chatCall    = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"sh","arguments":"{}"}}]}`
		chatResult  = `{"role":"tool","tool_call_id":"a","content":"ok"}`
		messageCall = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"sh","input":{}}]}`
	)
	post := func(path string, history ...string) *httptest.ResponseRecorder {
		put(`{loop: true, turns: [{say: Hi, calls: [{tool: sh, args: {a: 1}}]}]}`)
		return call(http.MethodPost, path, `{"model":"org/m","max_tokens":9,"messages":[`+strings.Join(history, ",")+`]}`)
	}

	It("answers without a stream when none is asked for", func() {
		Expect(gjson.Get(post(chat, user).Body.String(), "choices.0.message.tool_calls.0.function.arguments").Str).To(Equal(`{"a":1}`))
		Expect(gjson.Get(post(messages, user).Body.String(), "content.1.input").Raw).To(Equal(`{"a":1}`))
	})

	DescribeTable("refuses a history",
		func(path, want string, history ...string) {
			Expect(post(path, history...)).To(And(HaveHTTPStatus(http.StatusBadRequest), HaveHTTPBody(ContainSubstring(want))))
		},
		Entry("that is empty", chat, "at least one"),
		Entry("that is not JSON", chat, "reading the request", "{"),
		Entry("that ends with the model", chat, "the last must not", user, chatCall),
		Entry("with a call that has no result", chat, "no result", user, chatCall, user),
		Entry("with a tool_use that has no result", messages, "no result", user, messageCall, user),
		Entry("with a result that has no call", chat, "answers no call", user, chatResult),
		Entry("with a repeated id", chat, "must be unique", user, chatCall, chatResult, chatCall, chatResult),
		Entry("with broken arguments", chat, "not a JSON object", user, strings.Replace(chatCall, `"{}"`, `"{"`, 1), chatResult),
		Entry("with an empty turn", chat, "is empty", user, `{"role":"assistant"}`, user),
		Entry("with blank text", messages, "must not be blank", `{"role":"user","content":" "}`),
		Entry("with text ahead of a result", messages, "no result", user, messageCall,
			`{"role":"user","content":[{"type":"text","text":"So"},{"type":"tool_result","tool_use_id":"a"}]}`),
	)

	DescribeTable("refuses a script",
		func(text, want string) {
			Expect(call(http.MethodPut, "/scripts/m", text)).To(And(HaveHTTPStatus(http.StatusBadRequest), HaveHTTPBody(ContainSubstring(want))))
		},
		Entry(nil, ``, "no turns"),
		Entry(nil, `{"turns":[{"sya":"Hi"}]}`, `unknown field "sya"`),
		Entry(nil, `turns: [{}, {when: "("}]`, "turn 2: when"),
		Entry(nil, `turns: [{say: "{{"}]`, "turn 1: say"),
		Entry(nil, `turns: [{delay: soon}]`, "write it like 2s"),
		Entry(nil, `turns: [{fail: {status: 200}}]`, "from 400 to 599"),
		Entry(nil, `turns: [{calls: [{}]}]`, "names no tool"),
		Entry(nil, `turns: [{calls: [{tool: sh, args: {}, rawArgs: x}]}]`, "keep one"),
	)

	It("loads a directory, and names the file that is wrong", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "good.yaml"), []byte(`turns: [{say: Hi}]`), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600)).To(Succeed())
		Expect(server.LoadDir(dir)).To(Succeed())
		Expect(call(http.MethodGet, "/requests/good", "")).To(HaveHTTPBody(MatchJSON("[]")))

		Expect(os.WriteFile(filepath.Join(dir, "bad.yaml"), nil, 0o600)).To(Succeed())
		Expect(server.LoadDir(dir)).To(MatchError(ContainSubstring("bad.yaml")))
	})

	It("is healthy", func() {
		Expect(call(http.MethodGet, "/healthz", "")).To(HaveHTTPStatus(http.StatusOK))
	})
})
