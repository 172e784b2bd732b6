package model_test

import (
	"context"
	"flag"
	"regexp"
	"runtime"
	"strings"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

func everyModel() []string {
	names := []string{"anthropic:other", "gemini:other", "openrouter:anthropic/claude", "openrouter:google/gemini"}
	for _, name := range provider.Names() {
		names = append(names, name+":m")
	}
	return names
}

var cacheMarks = regexp.MustCompile(`,"cache_control":\{"type":"ephemeral"\}`)

var _ = Describe("A conversation that changes models", func() {
	var (
		server  *mock
		clients map[string]*model.Client
		// turns holds each model's turn with 0, 1 and 2 calls, and the results.
		turns map[string][][]model.Message
	)
	BeforeEach(func() {
		server, clients, turns = serve(sayHi), map[string]*model.Client{}, map[string][][]model.Message{}
		for _, name := range everyModel() {
			clients[name] = newClient(name, server.url)
			author := serve(thinksAs(name, 0), thinksAs(name, 1), thinksAs(name, 2))
			for range 3 {
				turns[name] = append(turns[name], after(author.ask(name, hello)).Messages[1:])
			}
		}
	})
	send := func(g Gomega, name string, history []model.Message) string {
		req := hello
		req.Messages = history
		g.Expect(clients[name].Complete(context.Background(), req)).To(HaveField("Text", "Hi"))
		expectAcceptable(g, name, server.requests()[len(server.requests())-1].body)
		return server.sent("@this")
	}

	It("is acceptable for every pair, and only an author gets its reasoning back", func() {
		for _, from := range everyModel() {
			for _, to := range everyModel() {
				By(from + " to " + to)
				sent := send(Default, to, append(hello.Messages[:1:1], turns[from][2]...))
				replays := !regexp.MustCompile("^(openai|bedrock|groq|mistral|xai):").MatchString(to)
				Expect(strings.Contains(sent, "signed by")).To(Equal(from == to && replays))
			}
		}
	})

	It("is acceptable whoever wrote each turn, and each request begins with the bytes of the one before", func() {
		Expect(flag.Set("rapid.seed", "1")).To(Succeed())
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, to := NewWithT(t), rapid.SampledFrom(everyModel()).Draw(t, "to")
			authors := rapid.SampledFrom([]string{to, rapid.SampledFrom(everyModel()).Draw(t, "from")})
			var history []model.Message
			prefix := ""
			for range rapid.IntRange(1, 6).Draw(t, "steps") {
				if rapid.IntRange(0, 2).Draw(t, "speaker") == 0 {
					history = append(history, model.Message{Role: model.User, Text: rapid.String().Draw(t, "text")})
				} else {
					history = append(history, rapid.SampledFrom(turns[authors.Draw(t, "author")]).Draw(t, "turn")...)
				}
				sent := cacheMarks.ReplaceAllString(send(g, to, history), "")
				g.Expect(sent).To(HavePrefix(prefix))
				if history[len(history)-1].Role != model.Assistant {
					prefix = strings.TrimRight(sent, "]}\n")
				}
			}
		})
	})
})

var _ = Describe("A client", func() {
	forEachAPI(func(name string) {
		It("keeps nothing of a conversation", func(ctx context.Context) {
			server := serve(thinksAs(name, 1))
			client, req := newClient(name, server.url), after(server.ask(name, hello))
			Expect(client.Complete(ctx, req)).Error().NotTo(HaveOccurred())
			message, reasoning := weak.Make(&req.Messages[1]), weak.Make(&req.Messages[1].Reasoning[0])
			runtime.GC()
			Expect(message.Value()).To(BeNil())
			Expect(reasoning.Value()).To(BeNil())
			runtime.KeepAlive(client)
		})
	})
})
