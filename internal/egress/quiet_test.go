package egress_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/egress/egresstest"
)

// These are no Ginkgo specs, as the fake clock needs a *testing.T.

// slowSite is a proxy in front of a server in memory, which answers after the duration that the request's path names.
type slowSite struct {
	*WithT
	ctx       context.Context
	front     *egresstest.Listener
	transport egress.Transport
	// waiting counts the requests that the server holds.
	waiting atomic.Int32
}

func withSlowSite(t *testing.T, name string, test func(*slowSite)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &slowSite{WithT: NewWithT(t), ctx: t.Context(), front: egresstest.Listen()}
			origin := egresstest.Listen()
			proxy, err := egress.New(egress.Config{Dial: origin.Dial})
			s.Expect(err).To(Succeed())
			session := egress.Session{Decide: func(context.Context, string, int) egress.Decision { return exact }, Record: func(egress.Connection) {}}
			s.transport = proxy.Transport(session)

			server := &http.Server{Handler: s}
			var running sync.WaitGroup
			running.Go(func() { _ = server.Serve(origin) })
			running.Go(func() { _ = proxy.Serve(s.ctx, s.front, session) })
			t.Cleanup(func() {
				_ = server.Close()
				running.Wait()
			})
			test(s)
		})
	})
}

func (s *slowSite) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	delay, _ := time.ParseDuration(r.URL.Path[1:])
	select {
	case <-time.After(delay):
		rw.WriteHeader(http.StatusNoContent)
	case <-r.Context().Done():
	}
}

func (s *slowSite) send(head string) net.Conn {
	conn, err := s.front.Dial(s.ctx, "", "")
	s.Expect(err).To(Succeed())
	s.Expect(io.WriteString(conn, head+" HTTP/1.1\r\n\r\n")).Error().To(Succeed())
	return conn
}

func (s *slowSite) request(delay string) net.Conn {
	return s.send("GET http://127.0.0.1:8080/" + delay)
}

func (s *slowSite) tunnel() net.Conn {
	conn := s.send("CONNECT 127.0.0.1:8080")
	s.Expect(statusOn(conn)).To(Equal(http.StatusOK))
	return conn
}

func askThrough(tunnel net.Conn, delay string) (status int, err error) {
	if _, err := io.WriteString(tunnel, "GET /"+delay+" HTTP/1.1\r\nHost: site\r\n\r\n"); err != nil {
		return 0, err
	}
	return statusOn(tunnel)
}

func statusOn(conn net.Conn) (int, error) {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // The connection must stay open.
	if err != nil {
		return 0, err
	}
	return response.StatusCode, nil
}

func TestQuietConnectionLivesAsLongAsItsCall(t *testing.T) {
	withSlowSite(t, "a process's request", func(s *slowSite) {
		s.Expect(statusOn(s.request("59m"))).To(Equal(http.StatusNoContent))
	})
	withSlowSite(t, "a process's tunnel", func(s *slowSite) {
		s.Expect(askThrough(s.tunnel(), "59m")).To(Equal(http.StatusNoContent))
	})
	withSlowSite(t, "the agent's request", func(s *slowSite) {
		response, err := (&http.Client{Transport: s.transport}).Get("http://127.0.0.1:8080/59m")
		s.Expect(err).To(Succeed())
		s.Expect(response.Body.Close()).To(Succeed())
		s.Expect(response.StatusCode).To(Equal(http.StatusNoContent))
	})
}

func TestQuietConnectionsDoNotPileUp(t *testing.T) {
	withSlowSite(t, "the one that was quiet for longest makes room", func(s *slowSite) {
		var tunnels []net.Conn
		for range 128 {
			tunnels = append(tunnels, s.tunnel())
			time.Sleep(time.Minute)
		}
		s.Expect(askThrough(tunnels[0], "0s")).To(Equal(http.StatusNoContent))
		s.Expect(statusOn(s.request("0s"))).To(Equal(http.StatusNoContent))
		s.Expect(askThrough(tunnels[1], "0s")).Error().To(MatchError(io.ErrClosedPipe))
		for _, kept := range append(tunnels[2:], tunnels[0]) {
			s.Expect(askThrough(kept, "0s")).To(Equal(http.StatusNoContent))
		}
	})
	withSlowSite(t, "one that was used lately does not", func(s *slowSite) {
		for range 128 {
			s.request("4m")
		}
		go func() {
			if conn, err := s.front.Dial(s.ctx, "", ""); err == nil {
				_, _ = io.WriteString(conn, "GET http://127.0.0.1:8080/0s HTTP/1.1\r\n\r\n")
			}
		}()
		time.Sleep(3 * time.Minute)
		s.Expect(s.waiting.Load()).To(BeEquivalentTo(128))
	})
	withSlowSite(t, "abandoned requests keep no client out", func(s *slowSite) {
		for range 300 {
			s.Expect(s.request("1000h").Close()).To(Succeed())
		}
		s.Expect(statusOn(s.request("0s"))).To(Equal(http.StatusNoContent))
		synctest.Wait()
		s.Expect(s.waiting.Load()).To(BeNumerically("<=", 128))
	})
}
