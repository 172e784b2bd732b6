package model_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

func withAPI(api provider.API) setting { return func(c *model.Config) { c.API = api } }

func withEffort(level string) setting { return func(c *model.Config) { c.ReasoningEffort = level } }

var _ = Describe("The reasoning effort", func() {
	const fields = "{reasoning_effort,reasoning,output_config,thinking,chat_template_kwargs}"
	DescribeTable("is sent as the provider's own setting", func(name, level, want string) {
		server := serve(sayHi)
		server.ask(name, hello, withEffort(level))
		Expect(server.sent(fields)).To(MatchJSON(want))
	},
		Entry(nil, responses, "", `{}`),
		Entry(nil, messages, "", `{}`),
		Entry(nil, responses, "high", `{"reasoning":{"effort":"high"}}`),
		Entry(nil, "gemini:m", "low", `{"reasoning_effort":"low"}`),
		Entry(nil, "openrouter:m", "low", `{"reasoning":{"effort":"low"}}`),
		Entry(nil, "deepseek:m", "none", `{"thinking":{"type":"disabled"}}`),
		Entry(nil, "llamacpp:m", "none", `{"chat_template_kwargs":{"enable_thinking":false,"reasoning_effort":"none"}}`),
		Entry(nil, messages, "max", `{"thinking":{"type":"adaptive"},"output_config":{"effort":"max"}}`),
		Entry(nil, messages, "minimal", `{"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}}`),
		Entry(nil, messages, "none", `{"thinking":{"type":"disabled"}}`),
	)

	It("becomes a budget below the limit, for a Claude that has no effort levels", func() {
		server := serve(respond(400, says("adaptive thinking is not supported on this model")), sayHi)
		server.ask(messages, hello, withEffort("high"), func(c *model.Config) { c.MaxOutputTokens = 8000 })
		Expect(server.sent(fields)).To(MatchJSON(`{"thinking":{"type":"enabled","budget_tokens":6000}}`))
	})

	It("is never dropped to get a request accepted", func() {
		server := serve(respond(400, says("To use function tools, use /v1/responses or set reasoning_effort to 'none'.")), sayHi)
		Expect(server.failure(chat, hello, withEffort("high")).Message).To(ContainSubstring("/v1/responses"))
	})
})

var _ = Describe("The output limit of the messages API", func() {
	DescribeTable("leaves room to think, within the window", func(level string, window, want int) {
		server, req := serve(sayHi), hello
		req.Window = int64(window)
		server.ask(messages, req, withEffort(level))
		Expect(server.sent("max_tokens")).To(Equal(fmt.Sprint(want)))
	}, Entry(nil, "", 128000, 32000), Entry(nil, "", 1000000, 32000), Entry(nil, "max", 200000, 64000), Entry(nil, "", 8192, 2048))

	It("is lowered for a model that allows less, unless the user set it", func(ctx context.Context) {
		refusal := respond(400, says("max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"))
		server := serve(refusal, sayHi)
		client := newClient(messages, server.url)
		Expect(client.Complete(ctx, hello)).To(HaveField("Text", "Hi"))
		Expect(server.sent("max_tokens")).To(Equal("8192"))
		Expect(client.ReservedOutput(128000)).To(BeEquivalentTo(8192))

		Expect(serve(refusal, sayHi).failure(messages, hello, func(c *model.Config) { c.MaxOutputTokens = 32000 }).Kind).To(Equal(model.BadRequest))
	})
})

var _ = Describe("Usage", func() {
	counted := model.Usage{InputTokens: 10, CachedInputTokens: 4, CacheWriteInputTokens: 5, OutputTokens: 7}
	DescribeTable("tells cached tokens from those written to the cache", func(name string, answer http.HandlerFunc) {
		Expect(serve(answer).ask(name, hello).Usage).To(Equal(counted))
	},
		Entry("in chat", chat, stream(finish("stop"),
			`{"usage":{"prompt_tokens":10,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":4,"cache_write_tokens":5}}}`, done)),
		Entry("in responses", responses, stream(ended("completed", `"usage":{"input_tokens":10,"output_tokens":7,"total_tokens":17,`+
			`"input_tokens_details":{"cached_tokens":4,"cache_write_tokens":5},"output_tokens_details":{"reasoning_tokens":6}}`))),
		Entry("in messages", messages, stream(
			`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":4,"cache_creation_input_tokens":5}}}`,
			stop("end_turn"), messageStop)),
	)

	DescribeTable("has the cost that the provider reports, digit for digit", func(fields, want string) {
		Expect(serve(stream(finish("stop"), `{"usage":{"prompt_tokens":1,`+fields+`}}`, done)).ask(chat, hello).Cost).To(Equal(want))
	},
		Entry(nil, `"cost":0.10000000000000001`, "0.10000000000000001"),
		Entry(nil, `"cost":0`, "0"),
		Entry(nil, `"cost_in_usd_ticks":1234`, "1234e-10"),
		Entry(nil, `"cost":0.001,"is_byok":true`, ""),
		Entry(nil, `"cost":-1`, ""),
		Entry(nil, `"cost":null`, ""),
	)
})

type signer func(*http.Request, []byte) ([]string, error)

func (s signer) Sign(req *http.Request, body []byte) ([]string, error) { return s(req, body) }

var _ = Describe("A gateway or a cloud", func() {
	const secret = "gw-0123456789abcdef"
	withHeaders := func(value string) setting {
		return func(c *model.Config) {
			c.Headers = []model.Header{
				{Name: "x-team", Value: func() string { return "search" }},
				{Name: "X-Gateway-Key", Value: func() string { return value }, Secret: true},
			}
		}
	}

	forEachAPI(func(name string) {
		It("gets the user's headers, and its secret ones are in no error", func() {
			server := serve(respond(403, says("search may not use "+secret)))
			Expect(server.failure(name, hello, withHeaders(secret+"\n")).Message).To(Equal("search may not use [key]"))
			Expect(server.requests()[0].header).To(And(HaveKeyWithValue("X-Team", ConsistOf("search")), HaveKeyWithValue("X-Gateway-Key", ConsistOf(secret))))
		})

		It("gets a request that is signed as it is sent, and the token is in no error", func() {
			server := serve(respond(401, says("Bad: "+secret)))
			failure := server.failure(name, hello, func(c *model.Config) {
				c.Signer = signer(func(req *http.Request, body []byte) ([]string, error) {
					req.Header.Set("Authorization", fmt.Sprint(req.Header.Get("Content-Type"), len(body)))
					return []string{secret}, nil
				})
			})
			Expect(failure.Message).To(Equal("Bad: [key]"))
			got := server.requests()[0]
			Expect(got.header.Get("Authorization")).To(Equal("application/json" + got.header.Get("Content-Length")))
		})
	})

	DescribeTable("is sent nothing while a header's Secret is not one line", func(value string) {
		server := serve(sayHi)
		Expect(server.failure(chat, hello, withHeaders(value))).To(MatchError(And(HavePrefix("KeyRefused"), ContainSubstring("X-Gateway-Key"))))
		Expect(server.requests()).To(BeEmpty())
	}, Entry(nil, "a\r\nHost: b"), Entry(nil, ""))

	It("is sent nothing that could not be signed", func() {
		server := serve(sayHi)
		Expect(server.failure(chat, hello, func(c *model.Config) {
			c.Signer = signer(func(*http.Request, []byte) ([]string, error) { return nil, errors.New("no token") })
		}).Kind).To(Equal(model.Unavailable))
		Expect(server.requests()).To(BeEmpty())
	})

	DescribeTable("gets the key in one header, the one that it takes", func(ctx context.Context, name, header string, requests int) {
		server := serve(func(w http.ResponseWriter, r *http.Request) {
			if both := r.Header.Get("Authorization") != "" && r.Header.Get("X-Api-Key") != ""; both || r.Header.Get(header) == "" {
				respond(401, says("Wrong header"))(w, r)
				return
			}
			sayHi(w, r)
		})
		client := newClient(name, server.url, withKey("k"))
		for range 2 {
			Expect(client.Complete(ctx, hello)).To(HaveField("Text", "Hi"))
		}
		Expect(server.requests()).To(HaveLen(requests))
	},
		Entry(nil, "bedrock:anthropic.claude", "Authorization", 2),
		Entry(nil, "azure:claude", "X-Api-Key", 2),
		Entry(nil, "vertex:gemini", "X-Goog-Api-Key", 2),
		Entry(nil, messages, "X-Api-Key", 2),
		Entry(nil, messages, "Authorization", 3),
	)

	It("gets Claude's requests in Vertex's form", func() {
		server := serve(sayHi)
		server.ask("vertex:claude-x", hello)
		Expect(server.sent("{model,anthropic_version}")).To(MatchJSON(`{"anthropic_version":"vertex-2023-10-16"}`))
		Expect(server.requests()[0].header).NotTo(HaveKey("Anthropic-Version"))
		server.ask("vertex:gemini-x", hello)
		Expect(server.sent("model")).To(Equal(`"google/gemini-x"`))
	})
})
