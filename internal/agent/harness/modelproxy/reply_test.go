package modelproxy_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/agent/harness/modelproxy"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

func failWith(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":"`+message+`"}}`, status)
	}
}

var _ = DescribeTableSubtree("A reply", func(api provider.API, ping, errorEvent, overflow string) {
	var r *rig
	BeforeEach(func() { r = newRig(api) })

	// hold makes the provider wait until release is called.
	hold := func() (release func()) {
		released, provide := make(chan struct{}), r.provide
		r.provide = func(w http.ResponseWriter, req *http.Request) {
			<-released
			provide(w, req)
		}
		return func() { close(released) }
	}

	DescribeTable("says what was journalled, without the key or the provider's headers", func(fields, contentType string) {
		got := read(r.start().ask(fields))
		var journalled model.Reply
		Expect(r.journalled).To(Receive(&journalled))
		Expect(journalled.Text).To(Equal("Saw [key]"))
		Expect(journalled.Usage).To(Equal(model.Usage{InputTokens: 10, OutputTokens: 5}))
		Expect(journalled.Calls).To(ConsistOf(And(
			HaveField("ID", "c1"), HaveField("Name", "mcp__gate__run"), HaveField("Arguments", `{"b":1,"a":2}`))))
		Expect(got.header.Get("Content-Type")).To(Equal(contentType))
		Expect(got.header).NotTo(HaveKey("Openai-Organization"))
		Expect(got.body).To(And(ContainSubstring("signed"), Not(ContainSubstring(key[9:]))))

		By("reading the proxy's answer as a provider's")
		again := newRig(api)
		again.provide = func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, got.body) }
		read(again.start().ask(`"stream":true`))
		Expect(again.journalled).To(Receive(Equal(journalled)))
	},
		Entry("streamed", `"stream":true`, "text/event-stream"),
		Entry("unstreamed", `"stream":false`, "application/json"),
	)

	It("is withheld if it cannot be journalled", func() {
		r.config.Turn = func(ctx context.Context, _ modelproxy.Request, ask askFunc) error {
			_, err := ask(ctx)
			return errors.Join(err, errors.New("private cause"))
		}
		got := read(r.start().ask(`"stream":true`))
		Expect(r.arrived).To(HaveLen(1))
		Expect(got.status).To(Equal(http.StatusForbidden))
		Expect(got.body).NotTo(Or(ContainSubstring("Saw"), ContainSubstring("private")))
	})

	It("is journalled although the harness hangs up", func() {
		release := hold()
		conn := r.start().ask(`"stream":true`)
		Eventually(r.arrived).Should(Receive())
		Expect(conn.Close()).To(Succeed())
		Eventually(r.hungUp).Should(Receive())
		release()
		Eventually(r.journalled).Should(Receive(HaveField("Usage.OutputTokens", int64(5))))
	})

	It("is not asked for if the harness hangs up while the run waits", func() {
		outcome := make(chan error, 1)
		r.config.Turn = func(ctx context.Context, seen modelproxy.Request, ask askFunc) error {
			r.seen <- seen
			<-ctx.Done()
			_, err := ask(context.Background())
			outcome <- err
			return err
		}
		conn := r.start().ask(`"stream":true`)
		Eventually(r.seen).Should(Receive())
		Expect(conn.Close()).To(Succeed())
		Eventually(outcome).Should(Receive(MatchError(context.Canceled)))
		Expect(r.arrived).To(BeEmpty())
	})

	It("is counted before a parallel request is considered", func() {
		r.config.KeepAlive = time.Millisecond
		r.config.Turn = func(ctx context.Context, seen modelproxy.Request, ask askFunc) error {
			if len(r.journalled) > 0 {
				return errors.New("the limit is reached")
			}
			return r.turn(ctx, seen, ask)
		}
		release := hold()
		first := r.start().ask(`"stream":true`)
		Eventually(r.arrived).Should(Receive())
		Expect(read(r.ask(`"stream":true`), release).body).To(ContainSubstring(errorEvent))
		Expect(read(first).body).To(ContainSubstring("Saw"))
		Expect(r.arrived).To(BeEmpty())
	})

	It("follows pings while the provider is silent, and so does an error", func() {
		r.config.KeepAlive, r.provide = time.Millisecond, failWith(http.StatusBadRequest, "no such thing")
		release := hold()
		got := read(r.start().ask(`"stream":true`), release)
		Expect(got.status).To(Equal(http.StatusOK))
		Expect(got.body).To(And(HavePrefix(ping), ContainSubstring(errorEvent), ContainSubstring("no such thing")))
	})

	It("follows blank lines if it is not streamed", func() {
		r.config.KeepAlive = time.Millisecond
		release := hold()
		got := read(r.start().ask(`"stream":false`), release)
		Expect(got.body).To(HavePrefix("\n"))
		Expect(gjson.Get(got.body, "usage.output_tokens").Int()).To(BeEquivalentTo(5))
	})

	It("comes from a second attempt if the first breaks off", func() {
		var attempts atomic.Int32
		r.provide = func(w http.ResponseWriter, _ *http.Request) {
			reply := replies[api]
			if attempts.Add(1) == 1 {
				reply = reply[:len(reply)/2]
			}
			_, _ = io.WriteString(w, reply)
		}
		Expect(read(r.start().ask(`"stream":true`)).body).To(ContainSubstring("Saw [key]"))
		Expect(r.arrived).To(HaveLen(2))
		Expect(r.journalled).To(HaveLen(1))
	})

	It("that is an error has its status, and not the key", func() {
		r.provide = failWith(http.StatusUnauthorized, "wrong key "+key)
		got := read(r.start().ask(`"stream":true`))
		Expect(got.status).To(Equal(http.StatusUnauthorized))
		Expect(gjson.Get(got.body, "error.message").Str).To(Equal("wrong key [key]"))
	})

	It("that reports an overflow has the words that the harness knows", func() {
		r.provide = failWith(http.StatusRequestEntityTooLarge, "too much")
		Expect(read(r.start().ask(`"stream":true`)).body).To(ContainSubstring(overflow))
	})
},
	Entry("of the messages API", messages, "event: ping\n", "event: error\n", "prompt is too long"),
	Entry("of the Responses API", responses, "event: keepalive\n", "event: response.failed\n", "context_length_exceeded"),
)
