package console_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/console"
)

func TestConsole(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Console")
}

var _ = It("A server that shuts down ends its streams, and lets other requests finish", func() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	finish, served := make(chan struct{}), make(chan error, 1)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
		case <-finish:
			_, _ = io.WriteString(w, "decided")
		}
	})
	go func() { served <- console.Serve(ctx, listener, handler, time.Hour) }()
	open := func(accept string) io.Reader {
		request, err := http.NewRequest(http.MethodGet, "http://"+listener.Addr().String(), nil)
		Expect(err).NotTo(HaveOccurred())
		request.Header.Set("Accept", accept)
		response, err := http.DefaultClient.Do(request)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { _ = response.Body.Close() })
		return response.Body
	}
	stream, page := open("text/event-stream"), open("text/html")

	stop()
	Expect(io.ReadAll(stream)).To(BeEmpty())
	Expect(served).NotTo(Receive())
	close(finish)
	Expect(io.ReadAll(page)).To(BeEquivalentTo("decided"))
	Eventually(served).Should(Receive(BeNil()))
})
