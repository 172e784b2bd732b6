package model_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

func says(message string) string { return `{"error":{"message":"` + message + `"}}` }

func thenStall(first http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		first(w, r)
		<-r.Context().Done()
	}
}

func thenHangUp(first http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		first(w, r)
		panic(http.ErrAbortHandler)
	}
}

func nothing(http.ResponseWriter, *http.Request) {}

var _ = Describe("A failure", func() {
	forChatAndMessages(func(name string) {
		DescribeTable("is classified, and retried only if the server is unavailable",
			func(status int, body string, want model.Kind) {
				server := serve(respond(status, body))
				failure := server.failure(name, hello)
				Expect(failure.Kind).To(Equal(want))
				Expect(failure.Status).To(Equal(status))
				Expect(failure.Message).NotTo(BeEmpty())
				if want == model.Unavailable {
					Expect(server.requests()).To(HaveLen(attempts))
				} else {
					Expect(server.requests()).To(HaveLen(1))
				}
			},
			EntryDescription("%d %.70s is %s"),
			Entry(nil, 401, ``, model.KeyRefused),
			Entry(nil, 403, `{"error":"no access"}`, model.KeyRefused),
			Entry(nil, 400, `[`+says("API key not valid.")+`]`, model.KeyRefused),
			Entry(nil, 429, `{"error":{"code":"insufficient_quota","message":"Check your plan."}}`, model.QuotaSpent),
			Entry(nil, 400, says("Your credit balance is too low"), model.QuotaSpent),
			Entry(nil, 429, `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`, model.QuotaSpent),
			Entry(nil, 429, `{"error":{"code":"credit_balance_exhausted"}}`, model.QuotaSpent),
			Entry(nil, 429, `{"error":{"code":"project_spend_limit_exceeded"}}`, model.QuotaSpent),
			Entry(nil, 429, `{"error":{"code":"organization_usage_limit_exceeded"}}`, model.QuotaSpent),
			Entry(nil, 402, says("Pay"), model.QuotaSpent),
			Entry(nil, 429, says("You exceeded your current quota, check your billing details. Retry in 4s."), model.Unavailable),
			Entry(nil, 400, `{"error":{"code":"context_length_exceeded"}}`, model.ContextOverflow),
			Entry(nil, 400, says("prompt is too long: 210000 tokens > 200000 maximum"), model.ContextOverflow),
			Entry(nil, 400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`, model.ContextOverflow),
			Entry(nil, 500, says("the request exceeds the available context size"), model.ContextOverflow),
			Entry(nil, 400, says("The input token count (9) exceeds the maximum number of tokens allowed (8)."), model.ContextOverflow),
			Entry(nil, 400, `{"error":{"message":"Provider error","metadata":{"raw":"prompt is too long"}}}`, model.ContextOverflow),
			Entry(nil, 413, `<html>Too large</html>`, model.ContextOverflow),
			Entry(nil, 400, `{"error":{"code":"tool_use_failed","message":"Failed to call a function."}}`, model.GarbledCall),
			Entry(nil, 500, `{"error":"error parsing tool call: raw='{'"}`, model.GarbledCall),
			Entry(nil, 404, `404 page not found`, model.BadRequest),
			Entry(nil, 422, `{"detail":[{"msg":"Field required"}]}`, model.BadRequest),
			Entry(nil, 408, ``, model.Unavailable),
			Entry(nil, 502, `<html>Bad gateway</html>`, model.Unavailable),
			Entry(nil, 529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, model.Unavailable),
			Entry(nil, 200, `{"error":{"code":402,"message":"Pay"}}`, model.QuotaSpent),
			Entry(nil, 200, `data: {"error":{"code":"tool_use_failed","status_code":400}}`, model.GarbledCall),
			Entry(nil, 200, `data: {"error":{"type":"invalid_request_error","message":"No"}}`, model.BadRequest),
			Entry(nil, 200, "event: error\ndata: out of memory", model.Unavailable),
			Entry(nil, 200, `{"status":"ok"}`, model.Unavailable),
			Entry(nil, 200, ``, model.Unavailable),
		)

		DescribeTable("ends an attempt in which the server falls silent", func(answer http.HandlerFunc) {
			failure := serve(answer).failure(name, hello, func(c *model.Config) { c.Retry.IdleTimeout = 20 * time.Millisecond })
			Expect(failure.Kind).To(Equal(model.Unavailable))
			Expect(failure.Message).To(Equal("the server sent nothing for 20ms"))
		}, Entry("before the headers", thenStall(nothing)), Entry("in the stream", thenStall(stream(messageStart))))

		It("is the context's error once the context ends", func() {
			ctx, cancel := context.WithCancel(context.Background())
			server := serve(thenStall(func(http.ResponseWriter, *http.Request) { cancel() }))
			Expect(newClient(name, server.url).Complete(ctx, hello)).Error().To(MatchError(context.Canceled))
		})

		It("says when nothing listens", func() {
			closed := httptest.NewServer(http.HandlerFunc(nothing))
			closed.Close()
			Expect((&mock{url: closed.URL}).failure(name, hello)).To(MatchError(MatchRegexp("^Unavailable: .*connection refused")))
		})

		It("says when the certificate is not trusted", func() {
			server := httptest.NewTLSServer(http.HandlerFunc(sayHi))
			DeferCleanup(server.Close)
			Expect((&mock{url: server.URL}).failure(name, hello)).To(MatchError(MatchRegexp("^BadRequest: .*certificate")))
		})
	})

	half := callPiece(`"id":"a","function":{"name":"read","arguments":"{\"p"}`)
	lost := blockStart("0", `{"type":"text","text":"Lost"}`)
	DescribeTable("part of the way through is retried, and leaves nothing in the reply",
		func(name string, first http.HandlerFunc) {
			var told []error
			reply := serve(first, sayHi).ask(name, hello, func(c *model.Config) {
				c.OnRetry = func(err error, _ time.Duration) { told = append(told, err) }
			})
			Expect(reply.Text).To(Equal("Hi"))
			Expect(reply.Calls).To(BeEmpty())
			Expect(told).To(ConsistOf(HaveField("Kind", model.Unavailable)))
		},
		Entry("an error in a chat stream", chat, stream(half, says("Overloaded"), done)),
		Entry("the finish reason error", chat, stream(half, finish("error"), done)),
		Entry("a chat stream that stops", chat, stream(delta(`"content":"Lost"`))),
		Entry("an end mark in the middle of a call", chat, stream(half, done)),
		Entry("half an event", chat, stream(half, `{"choices":[`)),
		Entry("a dropped connection", chat, thenHangUp(stream(half))),
		Entry("an overload event", messages, stream(messageStart, lost, `{"type":"error","error":{"type":"overloaded_error"}}`)),
		Entry("a messages stream that stops", messages, stream(messageStart, lost)),
		Entry("a messages stream that ends with no stop reason", messages, stream(messageStart, lost, messageStop)),
	)

	It("after the model has finished is ignored", func() {
		Expect(serve(thenHangUp(stream(delta(`"content":"Hi"`), finish("stop")))).ask(chat, hello).Text).To(Equal("Hi"))
	})

	DescribeTable("is followed by the wait that the server asks for", func(header, value string, want time.Duration) {
		ctx, cancel := context.WithCancel(context.Background())
		var waited time.Duration
		client := newClient(chat, serve(respond(429, says("Slow down"), header, value)).url, func(c *model.Config) {
			c.OnRetry = func(_ error, wait time.Duration) { waited = wait; cancel() }
		})
		Expect(client.Complete(ctx, hello)).Error().To(MatchError(context.Canceled))
		Expect(waited).To(BeNumerically("~", want, time.Millisecond))
	},
		Entry("in seconds", "Retry-After", "90", 90*time.Second),
		Entry("in milliseconds", "Retry-After-Ms", "1500", 1500*time.Millisecond),
		Entry("or the usual backoff, if the date has passed", "Retry-After", "Mon, 02 Jan 2006 15:04:05 GMT", time.Millisecond),
		Entry("or the usual backoff, if it is nonsense", "Retry-After", "NaN", time.Millisecond),
	)

	DescribeTable("is a spent quota if the wait would be very long", func(value string) {
		server := serve(respond(429, says("Daily limit"), "Retry-After", value))
		Expect(server.failure(chat, hello)).To(MatchError(HavePrefix("QuotaSpent (HTTP 429): Daily limit (the server asks for a wait of")))
		Expect(server.requests()).To(HaveLen(1))
	}, Entry(nil, "3600"), Entry(nil, "1e300"), Entry(nil, "Fri, 01 Jan 2100 00:00:00 GMT"))

	Context("with a wait that is longer than MaxDelay", func() {
		impatient := func(c *model.Config) { c.Retry.MaxDelay = time.Millisecond }

		It("is returned at once, and the server is left alone", func(ctx context.Context) {
			server := serve(respond(429, says("Slow down"), "Retry-After", "90"), sayHi)
			client := newClient(chat, server.url, impatient)
			for range 2 {
				Expect(client.Complete(ctx, hello)).Error().To(MatchError("Unavailable (HTTP 429): Slow down (the server asks for a wait of 1m30s)"))
			}
			Expect(server.requests()).To(HaveLen(1))
		})

		It("no longer blocks requests once the wait is over", func(ctx context.Context) {
			client := newClient(chat, serve(respond(429, "", "Retry-After-Ms", "20"), sayHi).url, impatient)
			Expect(client.Complete(ctx, hello)).Error().To(HaveField("Kind", model.Unavailable))
			Eventually(client.Complete).WithArguments(ctx, hello).Should(HaveField("Text", "Hi"))
		})
	})

	It("is followed by longer and longer waits", func() {
		var waits []time.Duration
		failure := serve(respond(503, "")).failure(chat, hello, func(c *model.Config) {
			c.OnRetry = func(_ error, wait time.Duration) { waits = append(waits, wait) }
		})
		Expect(failure.Kind).To(Equal(model.Unavailable))
		Expect(waits).To(HaveLen(attempts - 1))
		Expect(waits[1]).To(BeNumerically(">", waits[0]))
	})

	It("is reported on one bounded line, without terminal escapes", func() {
		failure := serve(respond(400, says(`one\n\u001b[2Jtwo `+strings.Repeat("é", 9000)))).failure(chat, hello)
		Expect(failure.Message).To(HavePrefix(`one \u001b[2Jtwo é`))
		Expect(len(failure.Message)).To(BeNumerically("<", 550))
	})

	It("points to baseURL when a web page answers", func() {
		failure := serve(respond(200, "<html>", "Content-Type", "text/html")).failure(chat, hello)
		Expect(failure).To(MatchError(MatchRegexp("^BadRequest.*check baseURL")))
	})

	It("ends a reply that would never end", func() {
		endless := func(w http.ResponseWriter, _ *http.Request) {
			comment := ":" + strings.Repeat("x", 1<<16) + "\n"
			for {
				if _, err := io.WriteString(w, comment); err != nil {
					return
				}
			}
		}
		Expect(serve(endless).failure(chat, hello)).To(MatchError(ContainSubstring("over 64 MiB")))
	})
})
