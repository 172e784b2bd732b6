package model_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/agent/model"
)

func conversation(turns int) model.Request {
	req := hello
	req.Messages = slices.Clone(hello.Messages)
	for range turns {
		req.Messages = append(req.Messages, after(model.Reply{Calls: []model.Call{read("a", `{"z":1,"a":2}`), read("b", "{}")}}).Messages[1:]...)
	}
	return req
}

var _ = Describe("A request", func() {
	forChatAndMessages(func(name string) {
		DescribeTable("carries the temperature", func(temperature *float64, want string) {
			server := serve(sayHi)
			server.ask(name, hello, func(c *model.Config) { c.Temperature = temperature })
			Expect(server.sent("temperature")).To(Equal(want))
			Expect(server.sent("stream")).To(Equal("true"))
		}, Entry("0", new(0.0), "0"), Entry("0.2", new(0.2), "0.2"), Entry("only if it is set", nil, ""))

		It("carries a schema as it was written", func() {
			const schema = `{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{}},"additionalProperties":false}`
			server, req := serve(sayHi), hello
			req.Tools = []model.Tool{{Name: "read", Parameters: json.RawMessage(schema)}}
			server.ask(name, req)
			Expect(server.sent("tools")).To(ContainSubstring(schema))
		})

		It("begins with the bytes of the one before, cache marks aside", func() {
			server := serve(sayHi)
			unmarked := strings.NewReplacer(`,"cache_control":{"type":"ephemeral"}`, "")
			var prefix, tools string
			for turns := range 5 {
				server.ask(name, conversation(turns))
				sent := unmarked.Replace(server.sent("messages"))
				Expect(sent).To(HavePrefix(prefix))
				Expect(server.sent("tools")).To(HavePrefix(tools))
				prefix, tools = strings.TrimSuffix(sent, "]"), server.sent("tools")
			}
		})

		It("leaves the caller's conversation as it was", func() {
			req := conversation(2)
			serve(sayHi).ask(name, req)
			Expect(req).To(Equal(conversation(2)))
		})

		It("is accepted by a strict server, whatever the model did before", func(ctx context.Context) {
			strict := script.NewServer("secret")
			Expect(strict.Put("m", script.Script{Loop: true, Turns: []script.Turn{{Say: `{{join .All "|"}}`}}})).To(Succeed())
			server := httptest.NewServer(strict)
			DeferCleanup(server.Close)
			long := strings.Repeat("a/b ", 30)

			reply, err := newClient(name, server.URL+"/v1", withKey("secret")).Complete(ctx, model.Request{Messages: []model.Message{
				{Role: model.User, Text: "Hello"},
				{Role: model.Assistant, Text: "\n", Calls: []model.Call{read("", `{"cut`), read("", `[1]`), {ID: long, Name: long}, {ID: "x"}}},
				{Role: model.ToolResult, IsError: true},
				{Role: model.ToolResult, Text: " \n"},
				{Role: model.ToolResult, CallID: "x", Text: "not UTF-8: \xff"},
				{Role: model.ToolResult, CallID: long, Text: "long"},
				{Role: model.Assistant},
				{Role: model.User},
				{Role: model.Assistant, Calls: []model.Call{read("x", "null")}},
				{Role: model.ToolResult, CallID: "x", Text: "again"},
				{Role: model.User, Text: "Go on."},
			}})

			Expect(err).NotTo(HaveOccurred())
			Expect(reply.Text).To(Equal("(no output)|(no output)|not UTF-8: \ufffd|long|again"))
			sent := strict.Requests("m")[0].Messages
			Expect(sent[1].Calls[0]).To(Equal(script.MadeCall{ID: "c00000001", Tool: "read", Arguments: "{}"}))
			Expect(sent[4].CallID).To(Equal(sent[1].Calls[3].ID))
		})
	})

	DescribeTable("carries a setting as its provider wants it",
		func(name string, config model.Config, fields, want string) {
			server := serve(sayHi)
			server.ask(name, hello, func(c *model.Config) {
				c.MaxOutputTokens, c.ParallelToolCalls = config.MaxOutputTokens, config.ParallelToolCalls
			})
			Expect(server.sent("{" + fields + "}")).To(MatchJSON(want))
		},
		Entry("openai's limit", "openai:m", model.Config{MaxOutputTokens: 9}, "max_tokens,max_completion_tokens", `{"max_completion_tokens":9}`),
		Entry("custom's limit", chat, model.Config{MaxOutputTokens: 9}, "max_tokens,max_completion_tokens", `{"max_tokens":9}`),
		Entry("no limit", chat, model.Config{}, "max_tokens,max_completion_tokens", `{}`),
		Entry("anthropic's limit", messages, model.Config{MaxOutputTokens: 64000}, "max_tokens", `{"max_tokens":64000}`),
		Entry("anthropic's default limit", messages, model.Config{}, "max_tokens", `{"max_tokens":32000}`),
		Entry("one call at a time", chat, model.Config{}, "parallel_tool_calls", `{"parallel_tool_calls":false}`),
		Entry("parallel calls", chat, model.Config{ParallelToolCalls: true}, "parallel_tool_calls", `{"parallel_tool_calls":true}`),
		Entry("anthropic's one call at a time", messages, model.Config{}, "tool_choice", `{"tool_choice":{"type":"auto","disable_parallel_tool_use":true}}`),
		Entry("anthropic's parallel calls", messages, model.Config{ParallelToolCalls: true}, "tool_choice", `{}`),
		Entry("a model's name with colons", "custom:qwen3:8b", model.Config{}, "model", `{"model":"qwen3:8b"}`),
	)

	DescribeTable("leaves out an optional field once it is refused", func(ctx context.Context, field string) {
		server := serve(respond(http.StatusBadRequest, `{"error":{"message":"Unsupported parameter: '`+field+`'"}}`), sayHi)
		client := newClient(chat, server.url)
		for range 2 {
			Expect(client.Complete(ctx, hello)).To(HaveField("Text", "Hi"))
			Expect(server.sent(field)).To(BeEmpty())
		}
		Expect(server.requests()).To(HaveLen(3))
	}, Entry(nil, "parallel_tool_calls"), Entry(nil, "stream_options"))

	It("asks Anthropic for the version of its API that takes a temperature", func() {
		server := serve(sayHi)
		server.ask(messages, hello, func(c *model.Config) { c.Temperature = new(0.2) })
		Expect(server.requests()[0].header.Values("Anthropic-Version")).To(ConsistOf("2023-06-01"))
	})

	It("turns reasoning off only once the server says that it takes tools no other way", func(ctx context.Context) {
		server := serve(respond(http.StatusBadRequest, says("Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "+
			"To use function tools, use /v1/responses or set reasoning_effort to 'none'.")), sayHi)
		client := newClient("openai:m", server.url)
		for range 2 {
			Expect(client.Complete(ctx, hello)).To(HaveField("Text", "Hi"))
			Expect(server.sent("reasoning_effort")).To(Equal(`"none"`))
		}
		Expect(server.requests()).To(HaveLen(3))
		Expect(server.requests()[0].body.Get("reasoning_effort").Exists()).To(BeFalse())
	})

	It("marks the instructions and the last two requests for Anthropic's cache", func() {
		server := serve(sayHi)
		server.ask(messages, conversation(3))
		Expect(strings.Count(server.sent("@this"), "cache_control")).To(Equal(3))
		for _, path := range []string{"system.0", "messages.4.content.1", "messages.6.content.1"} {
			Expect(server.sent(path + ".cache_control")).To(MatchJSON(`{"type":"ephemeral"}`))
		}
	})

	It("does not send Anthropic half of a surrogate pair", func() {
		server := serve(sayHi)
		server.ask(messages, after(model.Reply{Calls: []model.Call{read("a", `{"p":"\ud83d \ud83d\ude00 \\ud83d"}`)}}))
		Expect(server.sent("messages.1.content.0.input")).To(Equal(`{"p":"\ufffd \ud83d\ude00 \\ud83d"}`))
	})

	user, calls := hello.Messages[0], model.Message{Role: model.Assistant, Calls: []model.Call{read("a", "{}")}}
	result := model.Message{Role: model.ToolResult, CallID: "a"}
	DescribeTable("is not sent",
		func(want string, history ...model.Message) {
			server := serve(sayHi)
			failure := server.failure(chat, model.Request{Messages: history})
			Expect(failure.Kind).To(Equal(model.BadRequest))
			Expect(failure.Message).To(ContainSubstring(want))
			Expect(server.requests()).To(BeEmpty())
		},
		Entry("with no messages", "no messages"),
		Entry("with a call that has no result", `"a" has no result`, user, calls),
		Entry("with a message between a call and its result", `"a" has no result`, user, calls, user, result),
		Entry("with two results for a call", "answers no call", user, calls, result, result),
		Entry("with an unknown role", `"system" is unknown`, model.Message{Role: "system"}),
	)
})

var _ = DescribeTable("A configuration is refused",
	func(config model.Config, want string) {
		Expect(model.New(config)).Error().To(MatchError(ContainSubstring(want)))
	},
	Entry("with no provider", model.Config{Name: "gpt"}, "not provider:model"),
	Entry("for a custom server with no address", model.Config{Name: chat}, "needs a baseURL"),
	Entry("with a negative limit", model.Config{Name: messages, MaxOutputTokens: -1}, "make it positive"),
)
