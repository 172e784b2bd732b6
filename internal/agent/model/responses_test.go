package model_test

import (
	"context"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

func itemDone(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }

func ended(status, fields string) string {
	return `{"type":"response.` + status + `","response":{"status":"` + status + `","error":null,` + fields + `}}`
}

var _ = Describe("The Responses API", func() {
	const (
		thought = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E"}`
		said    = `{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","status":"completed",` +
			`"content":[{"type":"output_text","text":"I will look.","annotations":[]}]}`
		called = `{"type":"function_call","id":"fc_1","call_id":"call_1","name":"read","arguments":"{\"a\":1}"}`
		empty  = `"output":[]`
	)
	whole := func(items ...string) http.HandlerFunc {
		return respond(200, `{"object":"response","status":"completed","error":null,"output":[`+strings.Join(items, ",")+`]}`)
	}

	It("has nothing stored, and leaves optional arguments optional", func() {
		server := serve(sayHi)
		server.ask(responses, hello, withLimit)
		Expect(server.sent("@this")).To(MatchJSON(`{"model":"m","stream":true,"store":false,"include":["reasoning.encrypted_content"],
			"max_output_tokens":9,"parallel_tool_calls":false,"instructions":"Be brief.",
			"tools":[{"type":"function","name":"read","description":"Reads.","parameters":{"type":"object","properties":{}},"strict":false}],
			"input":[{"type":"message","role":"user","content":"Hello"}]}`))
	})

	DescribeTable("gives a turn back as it came", func(answer http.HandlerFunc) {
		server := serve(answer, sayHi)
		reply := server.ask(responses, hello)
		Expect(reply.Text).To(Equal("I will look."))
		Expect(reply.Calls).To(ConsistOf(And(HaveField("Name", "read"), HaveField("Arguments", `{"a":1}`))))
		server.ask(responses, after(reply))
		Expect(server.sent("input")).To(MatchJSON(`[{"type":"message","role":"user","content":"Hello"},` +
			thought + `,` + said + `,` + called + `,{"type":"function_call_output","call_id":"call_1","output":"done"}]`))
	},
		Entry("in one piece", whole(thought, said, called)),
		Entry("as finished items", stream(
			`{"type":"response.output_item.added","item":{"type":"reasoning","id":"rs_1","encrypted_content":"incomplete"}}`,
			itemDone(thought), itemDone(said), itemDone(called), ended("completed", empty))),
		Entry("only at the end of a stream", stream(ended("completed", `"output":[`+thought+`,`+said+`,`+called+`]`))),
		Entry("without reasoning that nothing follows", whole(thought, said, called, thought)),
		Entry("without what the server itself ran", whole(thought, `{"type":"web_search_call","id":"ws_1"}`, said, called)),
	)

	It("takes only the final message as the answer, and gives each message back by itself", func() {
		final := strings.NewReplacer("msg_1", "msg_2", "commentary", "final_answer", "I will look.", "42").Replace(said)
		turn := []string{thought, said, strings.Replace(thought, "rs_1", "rs_2", 1), final}
		server := serve(whole(turn...), sayHi)
		reply := server.ask(responses, hello)
		Expect(reply.Text).To(Equal("42"))
		server.ask(responses, after(reply))
		Expect(server.sent("[input.1,input.2,input.3,input.4]")).To(MatchJSON("[" + strings.Join(turn, ",") + "]"))
	})

	DescribeTable("gives no id that the server would look up", func(change func(*model.Reply), items ...string) {
		server := serve(whole(items...), sayHi)
		reply := server.ask(responses, hello)
		change(&reply)
		server.ask(responses, after(reply))
		Expect(server.sent("input")).NotTo(MatchRegexp(`"id"|reasoning`))
		Expect(server.sent("input.#.type")).To(Equal(`["message","message","function_call","function_call_output"]`))
	},
		Entry("for reasoning that is not encrypted", func(*model.Reply) {}, `{"type":"reasoning","id":"rs_1","summary":[]}`, said, called),
		Entry("after a compaction took the reasoning", func(reply *model.Reply) { reply.Reasoning = nil }, thought, said, called),
	)

	It("continues from a turn that the same model made over chat completions", func() {
		server := serve(thinksAs(chat, 1), sayHi)
		server.ask(responses, after(server.ask("azure:m", hello, withAPI("chat"))))
		Expect(server.sent("input.#.type")).To(Equal(`["message","function_call","function_call_output"]`))
		Expect(server.sent("input.#.call_id")).To(Equal(`["c00000001","c00000001"]`))
	})

	DescribeTable("says how a reply ended", func(answer http.HandlerFunc, truncated, refused bool) {
		Expect(serve(answer).ask(responses, hello)).To(And(HaveField("Truncated", truncated), HaveField("Refused", refused)))
	},
		Entry("at the limit", stream(itemDone(thought), ended("incomplete", `"incomplete_details":{"reason":"max_output_tokens"}`)), true, false),
		Entry("by a filter", stream(ended("incomplete", `"incomplete_details":{"reason":"content_filter"}`)), false, true),
		Entry("by a refusal", whole(`{"type":"message","content":[{"type":"refusal","refusal":"No."}]}`), false, true),
	)

	DescribeTable("gives no reply for a failure", func(answer http.HandlerFunc, want model.Kind) {
		Expect(serve(answer).failure(responses, hello).Kind).To(Equal(want))
	},
		Entry("of a stream that stops", stream(itemDone(called)), model.Unavailable),
		Entry("of the server", stream(itemDone(called), `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Oops"}}}`), model.Unavailable),
		Entry("without a cause", stream(itemDone(called), ended("failed", empty)), model.Unavailable),
		Entry("of the prompt", stream(`{"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"No"}}}`), model.BadRequest),
		Entry("of length", stream(`{"type":"error","code":"context_length_exceeded","message":"Too long"}`), model.ContextOverflow),
		Entry("of credit", stream(`{"type":"error","error":{"code":"insufficient_quota","message":"Pay"}}`), model.QuotaSpent),
	)

	It("stops asking for encrypted reasoning from a model that has none", func(ctx context.Context) {
		server := serve(respond(400, says("Encrypted content is not supported with this model.")), sayHi)
		Expect(newClient(responses, server.url).Complete(ctx, hello)).To(HaveField("Text", "Hi"))
		Expect(server.sent("include")).To(BeEmpty())
	})
})
