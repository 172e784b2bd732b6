package tracing_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// These tests run on synctest's clock, which Ginkgo's specs cannot use.

func endCalls(tracer *tracing.Tracer, count int) {
	for i := range count {
		tracer.Observe(journal.Entry{Type: journal.Call, Call: strconv.Itoa(i), Tool: "run_command"})
		tracer.Observe(journal.Entry{Type: journal.Result, Call: strconv.Itoa(i)})
	}
}

func TestRetryAfterHoldsBackLaterSpansToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, to := NewWithT(t), newGateway()
		var attempts atomic.Int32
		to.relay = func(context.Context, []byte) gatewayrpc.SpansResult {
			if attempts.Add(1) == 1 {
				return gatewayrpc.SpansResult{Problem: "busy", Retry: true, RetryAfter: 100 * time.Second}
			}
			return gatewayrpc.SpansResult{}
		}
		tracer := beginWith(to, "unused", false)
		for range 10 {
			endCalls(tracer, 1)
			time.Sleep(10 * time.Second)
		}
		g.Expect(attempts.Load()).To(BeEquivalentTo(1))
		time.Sleep(time.Minute)
		tracer.Close()
		g.Expect(attempts.Load()).To(BeNumerically(">", 1))
		g.Expect(to.lost).To(Receive(Equal("busy")))
		g.Expect(to.lost).NotTo(Receive(), "one cause is reported once")
	})
}

func TestSpansThatOverflowTheQueueAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, to := NewWithT(t), newGateway()
		to.relay = func(context.Context, []byte) gatewayrpc.SpansResult {
			time.Sleep(time.Second)
			return gatewayrpc.SpansResult{}
		}
		tracer := beginWith(to, "unused", true)
		endCalls(tracer, 400)
		time.Sleep(time.Minute)
		tracer.Close()
		g.Expect(to.lost).To(Receive(ContainSubstring("did not answer in time")))
	})
}

func TestTheLargestSpansFitTheGateway(t *testing.T) {
	g, to, wild := NewWithT(t), newGateway(), strings.Repeat(`"<`, 10<<10)
	var largest atomic.Int64
	to.relay = func(_ context.Context, spans []byte) gatewayrpc.SpansResult {
		largest.Store(max(largest.Load(), int64(len(spans))))
		return gatewayrpc.SpansResult{}
	}
	tracer := beginWith(to, "unused", true)
	for range 64 {
		_, err := tracer.Chat(t.Context(), v1alpha1.Model{Name: "xai:m"}, model.Request{System: wild, Messages: []model.Message{{Role: model.User, Text: wild}}},
			func(context.Context, model.Request) (model.Reply, error) { return model.Reply{Text: wild}, nil })
		g.Expect(err).To(Succeed())
	}
	tracer.Close()
	g.Expect(largest.Load()).To(And(BeNumerically(">", 1<<20), BeNumerically("<=", gatewayrpc.MaxSpans)))
}
