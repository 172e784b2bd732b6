package model_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

func withLimit(c *model.Config) { c.MaxOutputTokens = 9 }

var _ = Describe("A provider", func() {
	const optional = " parallel_tool_calls stream_options"
	DescribeTable("is sent the key and the fields that it knows",
		func(provider, path, fields string) {
			server := serve(sayHi)
			server.ask(provider+":m", hello, withKey("k"), withLimit)
			got := server.requests()[0]
			Expect(got.path).To(Equal(path))
			Expect(got.key()).To(Equal("k"))
			Expect(got.header.Get("Content-Type")).To(Equal("application/json"))
			Expect(got.body.Get("@keys").Value()).To(ConsistOf(strings.Fields("model stream tools messages " + fields)))
		},
		Entry(nil, "anthropic", "/v1/messages", "max_tokens system tool_choice"),
		Entry(nil, "bedrock", "/openai/v1/chat/completions", "max_completion_tokens"+optional),
		Entry(nil, "custom", "/chat/completions", "max_tokens"+optional),
		Entry(nil, "deepseek", "/chat/completions", "max_tokens"+optional),
		Entry(nil, "gemini", "/chat/completions", "max_tokens stream_options"),
		Entry(nil, "groq", "/chat/completions", "max_completion_tokens"+optional),
		Entry(nil, "llamacpp", "/v1/chat/completions", "max_tokens"+optional),
		Entry(nil, "lmstudio", "/v1/chat/completions", "max_tokens"+optional),
		Entry(nil, "mistral", "/chat/completions", "max_tokens parallel_tool_calls"),
		Entry(nil, "ollama", "/v1/chat/completions", "max_tokens"+optional),
		Entry(nil, "openai", "/chat/completions", "max_completion_tokens"+optional),
		Entry(nil, "openrouter", "/chat/completions", "max_tokens"+optional),
		Entry(nil, "together", "/chat/completions", "max_tokens"+optional),
		Entry(nil, "vllm", "/v1/chat/completions", "max_tokens"+optional),
		Entry(nil, "xai", "/chat/completions", "max_tokens"+optional),
	)

	It("reserves the output limit that it is sent", func() {
		url := serve(sayHi).url
		Expect(newClient(chat, url).ReservedOutput(128000)).To(BeZero())
		Expect(newClient(chat, url, withLimit).ReservedOutput(128000)).To(BeEquivalentTo(9))
		Expect(newClient(messages, url).ReservedOutput(128000)).To(BeEquivalentTo(32000))
	})

	It("gets cache marks for Anthropic's models behind a router, and for no others", func() {
		server := serve(sayHi)
		server.ask("openrouter:anthropic/claude", conversation(3))
		Expect(server.sent("messages.#.content.0.cache_control.type")).To(Equal(`["ephemeral","ephemeral","ephemeral"]`))
		Expect(server.sent("[messages.0,messages.7,messages.10].#.content.0.cache_control.type")).To(Equal(`["ephemeral","ephemeral","ephemeral"]`))
		server.ask("openrouter:openai/gpt", conversation(3))
		Expect(server.sent("@this")).NotTo(ContainSubstring("cache_control"))
	})

	It("gets a stand-in signature for Gemini behind a router", func() {
		server := serve(sayHi)
		server.ask("openrouter:google/gemini", conversation(1))
		Expect(server.sent("messages.2.reasoning_details")).To(MatchJSON(
			`[{"type":"reasoning.encrypted","format":"google-gemini-v1","id":"c00000001","index":0,"data":"skip_thought_signature_validator"}]`))
	})

	DescribeTable("has its cached and reasoning tokens counted", func(fields string) {
		reply := serve(stream(finish("stop"), `{"choices":[],`+fmt.Sprintf(fields, `"prompt_tokens":9,"total_tokens":12`)+`}`, done)).ask(chat, hello)
		Expect(reply.Usage).To(Equal(model.Usage{InputTokens: 9, CachedInputTokens: 4, OutputTokens: 3}))
	},
		Entry("deepseek", `"usage":{%s,"completion_tokens":3,"prompt_cache_hit_tokens":4}`),
		Entry("mistral", `"usage":{%s,"completion_tokens":3,"num_cached_tokens":4}`),
		Entry("together", `"usage":{%s,"completion_tokens":3,"cached_tokens":4}`),
		Entry("groq", `"x_groq":{"usage":{%s,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":4}}}`),
		Entry("llamacpp", `"usage":{%s,"completion_tokens":3},"timings":{"cache_n":4}`),
		Entry("xai and gemini", `"usage":{%s,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":4}}`),
	)

	DescribeTable("has its overflow recognised, and the limit read", func(status int, body string, window int) {
		Expect(serve(respond(status, body)).failure(chat, hello)).To(And(
			HaveField("Kind", model.ContextOverflow), HaveField("Window", int64(window))))
	},
		Entry("openai, azure, deepseek and vllm", 400, says("This model's maximum context length is 8192 tokens. However, you requested 9000"), 8192),
		Entry("openai, on input", 400, says("Input tokens exceed the configured limit of 272000 tokens."), 272000),
		Entry("openai, with no figure", 400, says("Your input exceeds the context window of this model."), 0),
		Entry("openai, on a minute's allowance", 429, says("Request too large for m in o on tokens per min (TPM): Limit 30000, Requested 40000."), 30000),
		Entry("anthropic", 400, says("prompt is too long: 210000 tokens > 200000 maximum"), 200000),
		Entry("anthropic, with the output", 400, says("input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"), 200000),
		Entry("gemini", 400, "["+says("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).")+"]", 1048575),
		Entry("groq", 400, says("Please reduce the length of the messages or completion."), 0),
		Entry("mistral", 400, `{"object":"error","message":"Prompt contains 140000 tokens, too large for model with 131072 maximum context length"}`, 131072),
		Entry("xai", 400, `{"code":"Invalid","error":"This model's maximum prompt length is 131,072 but the request contains 537812 tokens."}`, 131072),
		Entry("openrouter", 200, "data: "+says("This endpoint's maximum context length is 128000 tokens."), 128000),
		Entry("together", 400, says("The input (300000 tokens) is longer than the model's context length (262144 tokens)."), 262144),
		Entry("together, on validation", 422, says("`inputs` tokens + `max_new_tokens` must be <= 4097. Given: 5000"), 4097),
		Entry("ollama", 400, `{"error":"prompt too long; exceeded max context length by 1200 tokens"}`, 0),
		Entry("vllm, on the prompt", 400, says("The decoder prompt (length 9000) is longer than the maximum model length of 4096."), 4096),
		Entry("vllm, with no room left", 400, says("max_tokens must be at least 1, got -53."), 0),
		Entry("lmstudio", 400, `{"error":"The model is loaded with context length of only 4096 tokens, which is not enough."}`, 4096),
		Entry("lmstudio, on kept tokens", 400, says("tokens to keep is greater than the context length (n_keep: 9000>= n_ctx: 4096)"), 4096),
		Entry("llamacpp", 400, `{"error":{"message":"the request is too large","type":"exceed_context_size_error","n_ctx":8192}}`, 8192),
	)

	DescribeTable("has its other failures recognised", func(answer http.HandlerFunc, want model.Kind) {
		Expect(serve(answer).failure(chat, hello).Kind).To(Equal(want))
	},
		Entry("gemini's daily quota", respond(429, `[{"error":{"details":[{},{"violations":[{"quotaId":"RequestsPerDayPerProject"}]}]}}]`), model.QuotaSpent),
		Entry("gemini's garbled call", stream(finish("function_call_filter: MALFORMED_FUNCTION_CALL"), done), model.GarbledCall),
		Entry("xai's credit", respond(429, `{"error":"Your team has either used all available credits or reached its limit."}`), model.QuotaSpent),
		Entry("openrouter's key limit", respond(403, says("Key limit exceeded")), model.QuotaSpent),
		Entry("openrouter's moderation", respond(403, says("m requires moderation. Your input was flagged")), model.BadRequest),
		Entry("llamacpp's garbled call", respond(500, says("Failed to parse input at pos 12")), model.GarbledCall),
	)

	DescribeTable("has its error code recognised, whatever the message says", func(status int, body string, want model.Kind) {
		Expect(serve(respond(status, body)).failure(chat, hello).Kind).To(Equal(want))
	},
		Entry("gemini's bad key", 400, `[{"error":{"message":"No","details":[{},{"reason":"API_KEY_INVALID"}]}}]`, model.KeyRefused),
		Entry("openrouter's overflow", 400, `{"error":{"message":"No","metadata":{"error_type":"context_length_exceeded"}}}`, model.ContextOverflow),
		Entry("a policy code on a 403", 403, `{"error":{"message":"No","code":"content_policy_violation"}}`, model.KeyRefused),
		Entry("a policy code on a 500", 500, `{"error":{"message":"No","code":"content_policy_violation"}}`, model.Unavailable),
		Entry("an unlisted spend limit", 429, `{"error":{"message":"No","code":"team_spend_limit_exceeded"}}`, model.QuotaSpent),
		Entry("an unlisted spend limit of anthropic", 429, `{"error":{"message":"No","details":{"error_code":"seat_spend_limit_reached"}}}`, model.QuotaSpent),
		Entry("an unlisted balance code of anthropic", 429, `{"error":{"message":"No","details":{"error_code":"insufficient_credits"}}}`, model.QuotaSpent),
		Entry("an unlisted billing limit", 429, `{"error":{"message":"No","code":"billing_hard_limit_exceeded"}}`, model.QuotaSpent),
		Entry("a rate limit", 429, `{"error":{"message":"See your quota and billing","code":"rate_limit_exceeded"}}`, model.Unavailable),
		Entry("an unlisted policy, in a stream", 200, `data: {"error":{"code":"weapons_policy","message":"No"}}`, model.BadRequest),
		Entry("an unlisted violation, in a stream", 200, `data: {"error":{"code":"usage_policy_violation","message":"No"}}`, model.BadRequest),
		Entry("an unlisted residency code, in a stream", 200, `data: {"error":{"code":"data_residency_required","message":"No"}}`, model.BadRequest),
		Entry("openai's policy, in a stream", 200, `data: {"error":{"code":"bio_policy","message":"No"}}`, model.BadRequest),
		Entry("a code in place of the error", 400, `{"error":"context_length_exceeded"}`, model.ContextOverflow),
		Entry("a code that openrouter quotes", 400, `{"error":{"message":"No","metadata":{"raw":"{\"error\":{\"code\":\"tool_use_failed\"}}"}}}`, model.GarbledCall),
		Entry("a code that litellm quotes", 500, says("Error code: 400 - {'error': {'code': 'context_length_exceeded'}}"), model.ContextOverflow),
	)

	It("is no longer sent a field that its error names as the param", func() {
		server := serve(respond(400, `{"error":{"code":"unknown_parameter","param":"max_tokens","message":"No"}}`), sayHi)
		server.ask(chat, hello, withLimit)
		Expect(server.sent("max_completion_tokens")).To(Equal("9"))
	})

	DescribeTable("has a truncated call detected by its token count, whatever the finish reason", func(limit int, cut bool) {
		server := serve(stream(callPiece(`"id":"a","function":{"name":"read","arguments":"{}"}`), finish("tool_calls"),
			`{"usage":{"prompt_tokens":5,"completion_tokens":300}}`, done))
		Expect(server.ask("vllm:m", hello, func(c *model.Config) { c.MaxOutputTokens = int64(limit) }).Truncated).To(Equal(cut))
	}, Entry(nil, 300, true), Entry(nil, 301, false), Entry(nil, 0, false))

	It("is given the wait that its error asks for", func() {
		ctx, cancel := context.WithCancel(context.Background())
		var waited time.Duration
		client := newClient(chat, serve(respond(429, `[{"error":{"details":[{},{"retryDelay":"41s"}]}}]`)).url, func(c *model.Config) {
			c.OnRetry = func(_ error, wait time.Duration) { waited = wait; cancel() }
		})
		Expect(client.Complete(ctx, hello)).Error().To(MatchError(context.Canceled))
		Expect(waited).To(Equal(41 * time.Second))
	})

	DescribeTable("is no longer sent what it refuses", func(ctx context.Context, name, complaint, gone, kept string) {
		server := serve(thinksAs(name, 1), respond(400, says(complaint)), sayHi)
		client, req := newClient(name, server.url, withLimit), after(server.ask(name, hello))
		for range 2 {
			Expect(client.Complete(ctx, req)).To(HaveField("Text", "Hi"))
			Expect(server.sent("@this")).To(And(Not(ContainSubstring(gone)), ContainSubstring(kept)))
		}
		Expect(server.requests()).To(HaveLen(4))
	},
		Entry(nil, chat, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", "max_tokens", `"max_completion_tokens":9`),
		Entry(nil, "openai:m", "extra_forbidden: max_completion_tokens", "max_completion_tokens", `"max_tokens":9`),
		Entry(nil, chat, "property 'reasoning_content' is unsupported", "reasoning", "tool_calls"),
	)

	DescribeTable("has a rejection of earlier reasoning distinguished from other bad requests", func(complaint string, stale bool) {
		Expect(serve(respond(400, says(complaint))).failure(chat, hello)).To(And(HaveField("Kind", model.BadRequest), HaveField("StaleReasoning", stale)))
	},
		Entry(nil, "Invalid `signature` in `thinking` block", true),
		Entry(nil, "Corrupted thought signature.", true),
		Entry(nil, "The encrypted content for item rs_1 could not be verified.", true),
		Entry(nil, "Item 'rs_1' of type 'reasoning' was provided without its required following item.", true),
		Entry(nil, "Invalid 'temperature'", false),
	)

	It("is sent a field again if leaving the field out did not help", func(ctx context.Context) {
		refusal := respond(400, says("max_tokens of 9 is not supported"))
		server := serve(refusal, refusal, sayHi)
		client := newClient(chat, server.url, withLimit)
		Expect(client.Complete(ctx, hello)).Error().To(MatchError(ContainSubstring("not supported")))
		Expect(client.Complete(ctx, hello)).To(HaveField("Text", "Hi"))
		Expect(server.sent("max_tokens")).To(Equal("9"))
	})
})

var _ = Describe("A tool's schema", func() {
	sent := func(name, schema string) string {
		server, req := serve(sayHi), hello
		req.Tools = []model.Tool{{Name: "read", Parameters: json.RawMessage(schema)}}
		server.ask(name, req)
		return server.sent("tools.0.function.parameters") + server.sent("tools.0.input_schema")
	}

	forChatAndMessages(func(name string) {
		DescribeTable("is a plain object at the top", func(schema, want string) { Expect(sent(name, schema)).To(MatchJSON(want)) },
			Entry(nil, ``, `{"type":"object","properties":{}}`),
			Entry(nil, `{"oneOf":[{"properties":{"a":{}},"required":["a"]},{"$ref":"#/$defs/B"}],"$defs":{"B":{"properties":{"b":true}}}}`,
				`{"type":"object","properties":{"a":{},"b":true},"$defs":{"B":{"properties":{"b":true}}}}`),
		)
	})

	DescribeTable("has a property as the provider takes it", func(name, property, want string) {
		const defs = `{"N":{"type":"object","properties":{"next":{"$ref":"#/$defs/N"}}},"a.b/c":{"type":"string"},"loop":{"$ref":"#/$defs/loop"}}`
		Expect(sent(name, `{"$defs":`+defs+`,"properties":{"minLength":`+property+`}}`)).To(ContainSubstring(`"properties":{"minLength":` + want + `}`))
	},
		Entry(nil, "openai:m", `{"type":"array"}`, `{"type":"array","items":{}}`),
		Entry(nil, "openrouter:x-ai/grok", `{"minLength":1}`, `{}`),
		Entry(nil, "openrouter:openai/gpt", `{"minLength":1}`, `{"minLength":1}`),
		Entry(nil, "xai:m", `{"anyOf":[{"minLength":1,"default":{"minLength":2}}]}`, `{"anyOf":[{"default":{"minLength":2}}]}`),
		Entry(nil, "gemini:m", `{"type":["string","null"],"format":"uri","$comment":"c"}`, `{"nullable":true,"type":"string"}`),
		Entry(nil, "gemini:m", `{"type":["string","number"]}`, `{"anyOf":[{"type":"string"},{"type":"number"}]}`),
		Entry(nil, "gemini:m", `{"oneOf":[{"const":"a"}]}`, `{"anyOf":[{"enum":["a"],"type":"string"}]}`),
		Entry(nil, "gemini:m", `{"type":"integer","enum":[1,2]}`, `{"type":"integer","description":"One of [1,2]."}`),
		Entry(nil, "gemini:m", `{"properties":{"a":true},"required":["a","b"],"additionalProperties":false}`, `{"properties":{"a":{}},"required":["a"]}`),
		Entry(nil, "gemini:m", `{"allOf":[{"$ref":"#/$defs/a.b~1c"}],"title":"t"}`, `{"title":"t","type":"string"}`),
		Entry(nil, "gemini:m", `{"$ref":"#/$defs/N"}`, `{"properties":{"next":{"type":"object"}},"type":"object"}`),
		Entry(nil, "gemini:m", `{"$ref":"#/$defs/loop"}`, `{}`),
		Entry(nil, "gemini:m", `{"$ref":"other.json"}`, `{}`),
	)

	It("stays small when its references would multiply", func() {
		defs := make([]string, 30)
		for i := range defs {
			defs[i] = fmt.Sprintf(`"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1)
		}
		got := sent("gemini:m", `{"$ref":"#/$defs/d0","$defs":{`+strings.Join(defs, ",")+`}}`)
		Expect(got).NotTo(ContainSubstring("$"))
		Expect(len(got)).To(BeNumerically("~", 6000, 4000))
	})
})
