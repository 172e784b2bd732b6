package model_test

import (
	"context"
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

type routes map[string]http.HandlerFunc

func (all routes) serve() *mock {
	return serve(func(w http.ResponseWriter, r *http.Request) {
		if handler := all[r.URL.Path]; handler != nil {
			handler(w, r)
			return
		}
		http.NotFound(w, r)
	})
}

// ollama lists the model only once it is loaded, as the real one does.
func ollama() routes {
	all := routes{"/api/ps": respond(200, `{"models":[]}`), "/v1/chat/completions": sayHi}
	all["/api/generate"] = func(w http.ResponseWriter, r *http.Request) {
		all["/api/ps"] = respond(200, `{"models":[{"name":"m2:latest","context_length":99},{"name":"m:latest","context_length":8192}]}`)
		respond(200, `{"done":true}`)(w, r)
	}
	return all
}

var _ = Describe("A model's window", func() {
	learned := func(name string, server *mock, settings ...setting) *model.Client {
		GinkgoHelper()
		client := newClient(name, server.url+"/v1", settings...)
		Expect(client.ProbeWindow(context.Background())).Error().NotTo(HaveOccurred())
		return client
	}
	withWindow := func(tokens int) setting { return func(c *model.Config) { c.ContextWindow = int64(tokens) } }
	llamacpp := routes{"/props": respond(200, `{"default_generation_settings":{"n_ctx":8192}}`)}

	DescribeTable("is read from a server that reports it, whatever the provider's name", func(name string, server func() routes) {
		for _, name := range []string{name, "custom", "openai", "anthropic"} {
			Expect(learned(name+":m", server().serve()).Window()).To(BeEquivalentTo(8192), name)
		}
	},
		Entry(nil, "ollama", ollama),
		Entry(nil, "llamacpp", func() routes { return llamacpp }),
		Entry(nil, "vllm", func() routes {
			return routes{"/v1/models": respond(200, `{"data":[{"id":"other","max_model_len":1},{"id":"m","max_model_len":8192}]}`)}
		}),
		Entry(nil, "lmstudio", func() routes {
			return routes{"/api/v0/models": respond(200, `{"data":[{"id":"m","max_context_length":99999,"loaded_context_length":8192}]}`)}
		}),
	)

	DescribeTable("is the smaller of the server's and the user's", func(set, want int) {
		Expect(learned("llamacpp:m", llamacpp.serve(), withWindow(set)).Window()).To(BeEquivalentTo(want))
	}, Entry(nil, 4096, 4096), Entry(nil, 32768, 8192))

	It("is asked once, and never of a hosted provider", func(ctx context.Context) {
		server := llamacpp.serve()
		Expect(learned("llamacpp:m", server).ProbeWindow(ctx)).To(BeEmpty())
		learned("groq:m", server)
		Expect(server.requests()).To(HaveLen(1))
	})

	It("is waited for while the server starts", func() {
		Expect(learned("llamacpp:m", serve(respond(503, says("Loading model")), llamacpp["/props"])).Window()).To(BeEquivalentTo(8192))
	})

	DescribeTable("stays unknown where a server answers anything else", func(answer http.HandlerFunc) {
		Expect(learned(chat, serve(answer)).Window()).To(BeZero())
	}, Entry(nil, respond(500, "")), Entry(nil, respond(401, "")), Entry(nil, respond(200, "<html>")))

	DescribeTable("is asked for again if the server was failing", func(ctx context.Context, name string, status int) {
		all := ollama()
		healthy := all["/api/ps"]
		all["/api/ps"] = respond(status, "")
		client := learned(name, all.serve())
		all["/api/ps"] = healthy
		Expect(client.Complete(ctx, hello)).To(HaveField("Text", "Hi"))
		Expect(client.Window()).To(BeEquivalentTo(8192))
		Expect(client.ProbeWindow(ctx)).To(ContainSubstring("8192"))
	}, Entry(nil, chat, 503), Entry(nil, chat, 401))

	It("is assumed to be small where Ollama cannot be asked, unless the user says", func() {
		Expect(learned("ollama:m", routes{}.serve()).Window()).To(BeEquivalentTo(4096))
		Expect(learned("ollama:m", routes{}.serve(), withWindow(32768)).Window()).To(BeEquivalentTo(32768))
	})

	Describe("on Ollama", func() {
		complete := func(change routes) (*mock, model.Reply, error) {
			all := ollama()
			for path, handler := range change {
				all[path] = handler
			}
			server := all.serve()
			reply, err := learned("ollama:m", server).Complete(context.Background(), conversation(1))
			return server, reply, err
		}
		counts := func(tokens int) http.HandlerFunc {
			return respond(200, fmt.Sprintf(`{"prompt_eval_count":%d}`, tokens))
		}
		overflows := And(HaveField("Kind", model.ContextOverflow), HaveField("Window", int64(8192)), HaveField("Message", ContainSubstring("OLLAMA_CONTEXT_LENGTH")))

		It("bounds the reply by what the request leaves", func() {
			server, _, err := complete(routes{"/api/chat": counts(5000)})
			Expect(err).NotTo(HaveOccurred())
			Expect(server.sent("max_tokens")).To(Equal("3160"))
			guard := server.requests()[len(server.requests())-2].body
			Expect(guard.Get("{truncate,shift,options}").Raw).To(MatchJSON(`{"truncate":false,"shift":false,"options":{"num_predict":1}}`))
			Expect(guard.Get("messages.#.role").Raw).To(Equal(server.sent("messages.#.role")))
		})

		DescribeTable("keeps a request from being cut", func(answer http.HandlerFunc) {
			server, _, err := complete(routes{"/api/chat": answer})
			Expect(err).To(overflows)
			Expect(server.requests()[len(server.requests())-1].path).To(Equal("/api/chat"))
		},
			Entry("that is too long", respond(400, `{"error":"the input length exceeds the context length"}`)),
			Entry("that leaves no room for a reply", counts(8000)),
		)

		It("sends no request that a busy server has not checked", func() {
			server, _, err := complete(routes{"/api/chat": respond(503, `{"error":"server busy, please try again"}`)})
			Expect(err).To(HaveField("Kind", model.Unavailable))
			Expect(server.requests()[len(server.requests())-1].path).To(Equal("/api/chat"))
		})

		It("discards a reply that exceeded the window, if Ollama's native API cannot be reached", func() {
			_, _, err := complete(routes{"/v1/chat/completions": stream(finish("stop"), `{"usage":{"prompt_tokens":8192,"completion_tokens":5}}`, done)})
			Expect(err).To(overflows)
		})
	})
})
