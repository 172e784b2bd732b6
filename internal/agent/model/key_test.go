package model_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

var _ = Describe("The key", func() {
	const key = "sk-SECRET/1+1"

	forEachAPI(func(name string) {
		It("is read for each request, without the newline of its file", func(ctx context.Context) {
			server, current := serve(sayHi), ""
			client := newClient(name, server.url, func(c *model.Config) { c.APIKey = func() string { return current + "\n" } })
			for i, next := range []string{"old", "new"} {
				current = next
				Expect(client.Complete(ctx, hello)).To(HaveField("Text", "Hi"))
				Expect(server.requests()[i].key()).To(Equal(next))
			}
		})

		It("never comes from the environment, nor does anything else", func() {
			server, elsewhere := serve(sayHi), serve(sayHi)
			for _, maker := range []string{"OPENAI_", "ANTHROPIC_"} {
				for _, variable := range []string{"API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "WORKSPACE_ID", "PROFILE"} {
					GinkgoT().Setenv(maker+variable, "ambient")
				}
				GinkgoT().Setenv(maker+"CUSTOM_HEADERS", "X-Extra: ambient")
				GinkgoT().Setenv(maker+"BASE_URL", elsewhere.url)
			}
			server.ask(name, hello)
			header := server.requests()[0].header
			Expect(fmt.Sprint(header)).NotTo(ContainSubstring("ambient"))
			Expect(header).NotTo(Or(HaveKey("Authorization"), HaveKey("X-Api-Key")))
			Expect(elsewhere.requests()).To(BeEmpty())
		})

		DescribeTable("does not follow a redirect to another server", func(status int) {
			elsewhere := serve(sayHi)
			failure := serve(respond(status, "", "Location", elsewhere.url)).failure(name, hello, withKey(key))
			Expect(failure).To(MatchError(MatchRegexp("^BadRequest.*redirects to " + elsewhere.url)))
			Expect(elsewhere.requests()).To(BeEmpty())
		}, Entry(nil, 301), Entry(nil, 302), Entry(nil, 307), Entry(nil, 308))

		It("follows a redirect within the server", func() {
			server := serve(respond(307, "", "Location", "/moved"), sayHi)
			Expect(server.ask(name, hello, withKey(key)).Text).To(Equal("Hi"))
			Expect(server.requests()[1].path).To(Equal("/moved"))
			Expect(server.sent("model")).To(Equal(`"m"`))
		})

		DescribeTable("is in no error", func(answer http.HandlerFunc) {
			var told strings.Builder
			failure := serve(answer).failure(name, hello, withKey(key), func(c *model.Config) {
				c.OnRetry = func(err error, _ time.Duration) { told.WriteString(err.Error()) }
			})
			Expect(fmt.Sprintf("%#v %s", failure, &told)).To(And(ContainSubstring("[key]"), Not(ContainSubstring("sk-"))))
		},
			Entry("when a refusal repeats it", respond(401, says("Incorrect key "+key))),
			Entry("when it is escaped in a body with no message", respond(500, `{"got":"sk-SECRET\/1+1"}`)),
			Entry("when a refusal repeats its start", respond(401, says("Incorrect key "+key[:9]))),
			Entry("when a refusal masks its middle", respond(401, says("Incorrect key sk-S*****/1+1."))),
			Entry("when a redirect to a malformed URL repeats it", respond(307, "", "Location", "http://[::1/"+key)),
			Entry("when a stream repeats it", stream(says(key))),
			Entry("when it straddles the cut of a long message", respond(400, says(strings.Repeat("x", 494)+key))),
			Entry("when a redirect repeats it", respond(302, "", "Location", "/login?key="+url.QueryEscape(key))),
		)

		It("is refused, unsent, if it has several lines", func() {
			server := serve(sayHi)
			Expect(server.failure(name, hello, withKey("a\nb")).Kind).To(Equal(model.KeyRefused))
			Expect(server.requests()).To(BeEmpty())
		})
	})

	DescribeTable("leaves no piece behind", func(echo, want string) {
		Expect(serve(respond(401, says(echo))).failure(chat, hello, withKey("sk-proj-0123456789abcdef")).Message).To(Equal(want))
	},
		Entry(nil, "Bad: sk-proj-****cdef.", "Bad: [key]."),
		Entry(nil, "Bad: ****cdef, wait...", "Bad: [key], wait..."),
		Entry(nil, "Bad: sk-...ef", "Bad: [key]"),
		Entry(nil, "It ends in 89abcdef", "It ends in [key]"),
	)

	It("is in no reply's text", func() {
		const long = "sk-proj-0123456789abcdef"
		Expect(serve(stream(delta(`"content":"Bad: `+long+`"`), finish("stop"))).ask(chat, hello, withKey(long)).Text).To(Equal("Bad: [key]"))
	})
})
