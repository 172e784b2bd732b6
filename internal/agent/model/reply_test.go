package model_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

func read(id, arguments string) model.Call {
	return model.Call{ID: id, Name: "read", Arguments: arguments}
}

var _ = Describe("A chat completion", func() {
	DescribeTable("gives its calls",
		func(pieces []string, want ...model.Call) {
			var events []string
			for _, piece := range pieces {
				events = append(events, callPiece(piece))
			}
			Expect(serve(stream(append(events, finish("tool_calls"), done)...)).ask(chat, hello).Calls).To(Equal(want))
		},
		Entry("when their pieces interleave", []string{
			`"index":0,"id":"a","function":{"name":"read","arguments":"{\"p\":"}`,
			`"index":1,"id":"b","function":{"name":"read","arguments":"{\"p\":"}`,
			`"index":0,"function":{"arguments":"1}"}`, `"index":1,"function":{"arguments":"2}"}`,
		}, read("a", `{"p":1}`), read("b", `{"p":2}`)),
		Entry("when all have index 0", []string{
			`"index":0,"id":"a","function":{"name":"read"}`, `"index":0,"function":{"arguments":"{\"p\":1}"}`,
			`"index":0,"id":"b","function":{"name":"read"}`, `"index":0,"function":{"arguments":"{\"p\":2}"}`,
		}, read("a", `{"p":1}`), read("b", `{"p":2}`)),
		Entry("when all have index 0 and one id", []string{
			`"index":0,"id":"a","function":{"name":"read","arguments":"{\"p\":1}"}`,
			`"index":0,"id":"a","function":{"name":"read","arguments":"{\"p\":2}"}`,
		}, read("a", `{"p":1}`), read("a", `{"p":2}`)),
		Entry("when they have no index and no id", []string{
			`"function":{"name":"read","arguments":"{\"p\":1}"}`, `"id":"","function":{"name":"read"}`, `"function":{"arguments":"{\"p\":2}"}`,
		}, read("", `{"p":1}`), read("", `{"p":2}`)),
		Entry("when each piece repeats the name", []string{
			`"id":"a","function":{"name":"read","arguments":"{\"p\":"}`, `"id":"a","function":{"name":"read","arguments":"{}}"}`,
			`"id":"a","function":{"name":"read","arguments":""}`,
		}, read("a", `{"p":{}}`)),
		Entry("when an empty object comes before the arguments", []string{
			`"id":"a","function":{"name":"read","arguments":"{}"}`, `"function":{"arguments":"{\"p\":1}"}`,
		}, read("a", `{"p":1}`)),
		Entry("with arguments as an object", []string{`"id":"a","function":{"name":"read","arguments":{"p":1}}`}, read("a", `{"p":1}`)),
		Entry("with empty arguments", []string{`"id":"a","function":{"name":"read","arguments":""}`}, read("a", `{}`)),
		Entry("with null arguments", []string{`"id":"a","function":{"name":"read","arguments":"null"}`}, read("a", `{}`)),
		Entry("with no arguments", []string{`"id":"a","function":{"name":"read"}`}, read("a", `{}`)),
		Entry("with broken arguments as they are", []string{`"id":"a","function":{"name":"read","arguments":"{p}"}`}, read("a", `{p}`)),
	)

	oneCall := callPiece(`"id":"a","function":{"name":"read","arguments":"{}"}`)
	DescribeTable("is understood",
		func(answer http.HandlerFunc, want model.Reply) {
			Expect(serve(answer).ask(chat, hello)).To(Equal(want))
		},
		Entry("with calls and the finish reason stop", stream(oneCall, finish("stop"), done), model.Reply{Calls: []model.Call{read("a", "{}")}}),
		Entry("with the finish reason tool_calls and no calls",
			stream(delta(`"content":"Hi","tool_calls":[{}]`), finish("tool_calls"), done), model.Reply{Text: "Hi"}),
		Entry("with no finish reason", stream(oneCall, done), model.Reply{Calls: []model.Call{read("a", "{}")}}),
		Entry("with no end mark", stream(delta(`"content":"Hi"`), finish("stop")), model.Reply{Text: "Hi"}),
		Entry("with comments, a null error and an open last event",
			respond(200, ": wait\r\n\r\n"+`data: {"error":null,"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}`), model.Reply{Text: "Hi"}),
		Entry("with its text in parts",
			stream(delta(`"content":[{"type":"thinking","text":"Hm"},{"type":"text","text":"Hi"}]`), finish("stop")), model.Reply{Text: "Hi"}),
		Entry("when cut inside the arguments", stream(callPiece(`"id":"a","function":{"name":"read","arguments":"{\"p"}`), finish("length"), done),
			model.Reply{Calls: []model.Call{read("a", `{"p`)}, Truncated: true}),
		Entry("when cut before the arguments", stream(callPiece(`"id":"a","function":{"name":"read"}`), finish("length"), done),
			model.Reply{Calls: []model.Call{read("a", "")}, Truncated: true}),
		Entry("when the model refuses", stream(delta(`"refusal":"No"`), finish("stop"), done), model.Reply{Text: "No", Refused: true}),
		Entry("when a filter stops it", stream(finish("content_filter"), done), model.Reply{Refused: true}),
		Entry("with its usage", stream(finish("stop"),
			`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}`, done),
			model.Reply{Usage: model.Usage{InputTokens: 9, CachedInputTokens: 4, OutputTokens: 2}}),
		Entry("when it is not streamed", respond(200, "\n\n"+`{"choices":[{"finish_reason":"stop","message":{"content":"Hi","tool_calls":[
			{"function":{"name":"read"}},{"function":{"name":"read"}}]}}]}`),
			model.Reply{Text: "Hi", Calls: []model.Call{read("", "{}"), read("", "{}")}}),
	)
})

var _ = Describe("A reply of the messages protocol", func() {
	call := blockStart("0", `{"type":"tool_use","id":"a","name":"read","input":{}}`)
	usage := model.Usage{InputTokens: 10, OutputTokens: 7}

	DescribeTable("is understood",
		func(answer http.HandlerFunc, want model.Reply) {
			Expect(serve(answer).ask(messages, hello)).To(Equal(want))
		},
		Entry("with a call in pieces", stream(messageStart, call, blockDelta(`"partial_json":"{\"p\":"`), `{"type":"ping"}`,
			blockDelta(`"partial_json":"1}"`), stop("tool_use"), messageStop),
			model.Reply{Calls: []model.Call{read("a", `{"p":1}`)}, Usage: usage}),
		Entry("with a call that has no arguments, and the stop reason end_turn", stream(messageStart, call, stop("end_turn"), messageStop),
			model.Reply{Calls: []model.Call{read("a", "{}")}, Usage: usage}),
		Entry("when cut inside the arguments", stream(messageStart, call, blockDelta(`"partial_json":"{\"p"`), stop("max_tokens"), messageStop),
			model.Reply{Calls: []model.Call{read("a", `{"p`)}, Truncated: true, Usage: usage}),
		Entry("when cut before the arguments", stream(messageStart, call, stop("max_tokens"), messageStop),
			model.Reply{Calls: []model.Call{read("a", "")}, Truncated: true, Usage: usage}),
		Entry("when cut before its thinking is signed",
			stream(messageStart, blockStart("0", `{"type":"thinking","thinking":"Hm"}`), stop("max_tokens"), messageStop),
			model.Reply{Truncated: true, Usage: usage}),
		Entry("when it is whole, with no type and no stop reason", respond(200, `{"content":[{"type":"text","text":"Hi"}]}`), model.Reply{Text: "Hi"}),
		Entry("when the model refuses", stream(messageStart, stop("refusal"), messageStop), model.Reply{Refused: true, Usage: usage}),
		Entry("when it is not streamed, counting cached tokens as input", respond(200, `{"type":"message","stop_reason":"tool_use",
			"content":[{"type":"text","text":"Hi"},{"type":"tool_use","id":"a","name":"read","input":{"p":1}}],
			"usage":{"input_tokens":1,"cache_creation_input_tokens":20,"cache_read_input_tokens":300,"output_tokens":4}}`),
			model.Reply{Text: "Hi", Calls: []model.Call{read("a", `{"p":1}`)}, Usage: model.Usage{InputTokens: 321, CachedInputTokens: 300, CacheWriteInputTokens: 20, OutputTokens: 4}}),
	)
})

var _ = Describe("Reasoning", func() {
	chatThinks := stream(
		delta(`"reasoning_content":"Let me "`), delta(`"reasoning_content":"see.","reasoning":null`),
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"One, "}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"two.","signature":"S"}]`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","id":"tool_7","data":"D"}]`),
		callPiece(`"id":"tool_7","function":{"name":"read"},"extra_content":{"google":{"thought_signature":"G"}}`),
		finish("tool_calls"), done)
	messagesThinks := stream(messageStart,
		blockStart("0", `{"type":"thinking","thinking":"","signature":""}`),
		blockDelta(`"thinking":"Let me "`), blockDelta(`"thinking":"see."`), blockDelta(`"signature":"S"`),
		blockStart("1", `{"type":"redacted_thinking","data":"D"}`),
		blockStart("2", `{"type":"tool_use","id":"a","name":"read","input":{}}`), stop("tool_use"), messageStop)

	It("goes back to a chat server under the names that it came with", func() {
		server := serve(chatThinks)
		server.ask(chat, after(server.ask(chat, hello)))
		Expect(server.sent("messages.2")).To(MatchJSON(`{"role":"assistant","reasoning_content":"Let me see.",
			"reasoning_details":[{"type":"reasoning.text","index":0,"text":"One, two.","signature":"S"},
				{"type":"reasoning.encrypted","id":"tool_7","data":"D"}],
			"tool_calls":[{"id":"tool_7","type":"function","function":{"name":"read","arguments":"{}"},
				"extra_content":{"google":{"thought_signature":"G"}}}]}`))
		Expect(server.sent("messages.3.tool_call_id")).To(Equal(`"tool_7"`))
	})

	It("goes back as the same bytes each time", func() {
		server := serve(chatThinks)
		req := after(server.ask(chat, hello))
		bodies := map[string]bool{}
		for range 30 {
			server.ask(chat, req)
			bodies[server.sent("@this")] = true
		}
		Expect(bodies).To(HaveLen(1))
	})

	It("goes back as thinking blocks, ahead of the calls", func() {
		server := serve(messagesThinks)
		server.ask(messages, after(server.ask(messages, hello)))
		Expect(server.sent("messages.1.content")).To(MatchJSON(`[{"type":"thinking","thinking":"Let me see.","signature":"S"},
			{"type":"redacted_thinking","data":"D"},{"type":"tool_use","id":"c00000001","name":"read","input":{}}]`))
	})

	DescribeTable("is withheld",
		func(thinks http.HandlerFunc, from, to string) {
			server := serve(thinks, sayHi)
			server.ask(to, after(server.ask(from, hello)))
			Expect(server.sent("messages")).To(ContainSubstring("c00000001"))
			Expect(server.sent("messages")).NotTo(MatchRegexp("reasoning|thinking|signature"))
		},
		Entry("from a provider that refuses it", chatThinks, "openai:m", "openai:m"),
		Entry("from another model", messagesThinks, messages, "anthropic:other"),
		Entry("from chat completions, when it came as thinking", messagesThinks, messages, chat),
		Entry("from messages, when it came with a chat completion", chatThinks, chat, messages),
	)
})
