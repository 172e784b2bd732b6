//go:build linux

package invoke_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/egress/egresstest"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// These are no Ginkgo specs, as the fake clock needs a *testing.T.

const (
	// stream stands for the request that opens the stream of notifications, in either version of the protocol.
	stream = "stream"

	noEffect   = "had no effect"
	someEffect = "may have had some or all of its effect"
)

// serverOptions configure the SDK's server. It speaks the protocol of 2026-07-28 if it is stateless, and else that of 2025-11-25.
type serverOptions struct {
	sdk.ServerOptions
	http sdk.StreamableHTTPOptions
}

var (
	stateful     = serverOptions{}
	stateless    = serverOptions{http: sdk.StreamableHTTPOptions{Stateless: true}}
	bothVersions = map[string]serverOptions{"2025-11-25": stateful, "2026-07-28": stateless}
)

func (o serverOptions) withTTL(ttl time.Duration) serverOptions {
	o.SetCacheable = func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { c.TTLMs = int(ttl.Milliseconds()) }
	return o
}

func (o serverOptions) withoutNotifications() serverOptions {
	o.Capabilities = &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}
	return o
}

// link is the official SDK's server with the tool a, reached through the real proxy over a network in memory.
type link struct {
	*WithT
	server *sdk.Server
	web    *http.Server
	runner invoke.Runner
	gate   *policy.Gate

	mu sync.Mutex
	// requests and overrides are by JSON-RPC method.
	requests  map[string]int
	overrides map[string]http.HandlerFunc
	endStream func()
}

func withLink(t *testing.T, name string, options serverOptions, test func(*link)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			l := &link{WithT: NewWithT(t), requests: map[string]int{}, overrides: map[string]http.HandlerFunc{}}
			l.server = sdk.NewServer(&sdk.Implementation{Name: "test"}, &options.ServerOptions)
			l.add("a", func() error { return nil })
			listener := egresstest.Listen()
			l.web = &http.Server{Handler: l.observe(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return l.server }, &options.http))}
			go func() { _ = l.web.Serve(listener) }()

			proxy, err := egress.New(egress.Config{Dial: listener.Dial})
			l.Expect(err).To(Succeed())
			l.gate, err = policy.LoadGate([]json.RawMessage{[]byte(`{"spec": {"gating": {"default": "allow"}, "mcpServers": [
				{"name": "s", "url": "http://127.0.0.1/mcp", "timeoutSeconds": 3600, "credential": {"secretRef": {"name": "a", "key": "b"}}}]}}`)}, false)
			l.Expect(err).To(Succeed())
			l.runner.Servers = &invoke.Servers{
				Network: invoke.Network{Proxy: proxy, Secret: func(v1alpha1.SecretKeyReference) (string, error) { return token, nil }},
				Current: func(context.Context) *policy.Gate { return l.gate }, Record: func(egress.Connection) {},
			}
			t.Cleanup(func() {
				l.runner.Servers.Close()
				_ = l.web.Close()
				for session := range l.server.Sessions() {
					_ = session.Close()
				}
				time.Sleep(time.Minute) // The SDK's goroutines end after timeouts of their own.
			})
			test(l)
		})
	})
}

func (l *link) observe(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var message struct{ Method string }
		_ = json.Unmarshal(body, &message)
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()

		l.mu.Lock()
		if r.Method == http.MethodGet || message.Method == "subscriptions/listen" {
			message.Method, l.endStream = stream, cancel
		}
		l.requests[message.Method]++
		handler := next
		if override := l.overrides[message.Method]; override != nil {
			handler = override
		}
		l.mu.Unlock()
		handler.ServeHTTP(w, r.WithContext(ctx))
	}
}

// override answers a method in place of the server. A nil handler restores the server.
func (l *link) override(method string, handler http.HandlerFunc) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.overrides[method] = handler
}

func (l *link) count(method string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests[method]
}

func (l *link) cutStream() {
	synctest.Wait()
	l.mu.Lock()
	l.endStream()
	l.mu.Unlock()
	synctest.Wait()
}

// add adds a tool, and waits for the SDK to announce it.
func (l *link) add(name string, run func() error) {
	l.server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if err := run(); err != nil {
			return nil, err
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "done"}}}, nil
	})
	time.Sleep(100 * time.Millisecond)
}

func (l *link) list() []tool.Tool {
	listing, err := l.runner.Servers.List(ctx, l.gate, l.gate.Servers()[0])
	l.Expect(err).To(Succeed())
	synctest.Wait()
	return listing.Tools
}

// connect lists the tools before and after the stream of notifications has opened, and returns a function that calls a.
func (l *link) connect() (call func() string) {
	l.list()
	gate := l.gate.WithListings(policy.Listings{"s": l.list()})
	return func() string {
		result, err := l.runner.Run(ctx, invoke.Job{Gate: gate, Call: policy.Call{Tool: "s__a"}, Current: func(context.Context) *policy.Gate { return gate }})
		l.Expect(err).To(Succeed())
		l.Expect(result.IsError).To(Equal(result.Text != "done"))
		return result.Text
	}
}

func respond(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func rpcError(status, code int, message string) http.HandlerFunc {
	return respond(status, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"%s"}}`, code, message))
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func abort(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestQuietServer(t *testing.T) {
	for version, options := range bothVersions {
		withLink(t, "may take all of its timeout, in "+version, options, func(l *link) {
			l.add("a", func() error { time.Sleep(59 * time.Minute); return nil })
			l.Expect(l.connect()()).To(Equal("done"))
		})
		withLink(t, "keeps its session and its stream, in "+version, options, func(l *link) {
			call := l.connect()
			time.Sleep(24 * time.Hour)
			l.Expect(call()).To(Equal("done"))
			l.Expect(l.count("server/discover")).To(Equal(1))
			l.Expect(l.count(stream)).To(Equal(1))
		})
	}
	withLink(t, "has its pings answered", serverOptions{ServerOptions: sdk.ServerOptions{KeepAlive: time.Minute}}, func(l *link) {
		call := l.connect()
		time.Sleep(10 * time.Minute)
		l.Expect(call()).To(Equal("done"))
		l.Expect(l.count("initialize")).To(Equal(1))
	})
	expiring := serverOptions{http: sdk.StreamableHTTPOptions{SessionTimeout: time.Minute}}
	for name, options := range map[string]serverOptions{"announces changes": expiring, "has fixed tools": expiring.withoutNotifications()} {
		withLink(t, "gets the next call once after the session has expired, if it "+name, options, func(l *link) {
			l.override(stream, respond(http.StatusMethodNotAllowed, "text/plain", ""))
			call := l.connect()
			time.Sleep(2 * time.Minute)
			l.Expect(call()).To(Equal("done"))
			l.Expect(l.count("tools/call")).To(Equal(1))
		})
	}
	withLink(t, "keeps its session though it knows no ping", stateful, func(l *link) {
		l.override("ping", rpcError(http.StatusBadRequest, jsonrpc.CodeMethodNotFound, "no ping"))
		l.Expect(l.connect()()).To(Equal("done"))
		l.Expect(l.count("initialize")).To(Equal(1))
	})
}

func TestStreamOfNotificationsIsOptional(t *testing.T) {
	const events = "text/event-stream"
	for version, options := range bothVersions {
		for name, handler := range map[string]http.HandlerFunc{
			"redirected":       respond(http.StatusFound, "text/html", ""),
			"never flushed":    hang,
			"a web page":       respond(http.StatusOK, "text/html", "<html>"),
			"refused with 401": respond(http.StatusUnauthorized, events, ""),
			"refused with 404": respond(http.StatusNotFound, "text/plain", ""),
			"refused with 405": respond(http.StatusMethodNotAllowed, "text/plain", ""),
			"refused with 500": respond(http.StatusInternalServerError, events, ""),
			"refused with 501": respond(http.StatusNotImplemented, events, ""),
			"cut at once":      abort,
			"ended at once":    respond(http.StatusOK, events, ""),
			"cut in an event":  respond(http.StatusOK, events, `data: {"jsonrpc":"2.0","meth`),
			"malformed":        respond(http.StatusOK, events, "nonsense\n\ndata: hello\n\n"),
		} {
			withLink(t, name+" in "+version, options, func(l *link) {
				l.override(stream, handler)
				l.add("a", func() error { time.Sleep(10 * time.Minute); return nil })
				l.Expect(l.connect()()).To(Equal("done"))
				l.add("b", nil)
				l.Expect(l.list()).To(HaveLen(2))
				l.Expect(l.count("server/discover")).To(Equal(1))
				l.Expect(l.count(stream)).To(BeNumerically("<", 15))
			})
		}
	}
	withLink(t, "is reopened no sooner than the server asks", stateful, func(l *link) {
		l.override(stream, respond(http.StatusOK, events, "retry: 600000\n\n"))
		l.connect()
		time.Sleep(15 * time.Minute)
		l.Expect(l.count(stream)).To(Equal(2))
	})
}

func TestListOfToolsStaysFresh(t *testing.T) {
	for version, options := range bothVersions {
		withLink(t, "without requests while the stream is open, in "+version, options, func(l *link) {
			l.connect()
			listed := l.count("tools/list")
			time.Sleep(time.Hour)
			l.list()
			l.Expect(l.count("tools/list")).To(Equal(listed))
			l.add("b", nil)
			l.Expect(l.list()).To(HaveLen(2))
		})
		withLink(t, "during and after a gap in the stream, in "+version, options.withTTL(24*time.Hour), func(l *link) {
			l.connect()
			l.override(stream, respond(http.StatusServiceUnavailable, "text/plain", ""))
			l.cutStream()
			l.add("b", nil)
			l.Expect(l.list()).To(HaveLen(2))

			l.add("c", nil)
			time.Sleep(10 * time.Minute)
			l.override(stream, nil)
			time.Sleep(10 * time.Minute)
			l.Expect(l.list()).To(HaveLen(3))

			l.add("d", nil)
			l.Expect(l.list()).To(HaveLen(4))
			l.Expect(l.count("server/discover")).To(Equal(1))
		})
	}
	withLink(t, "for as long as ttlMs says", stateless.withoutNotifications().withTTL(time.Minute), func(l *link) {
		l.connect()
		l.add("b", nil)
		l.Expect(l.list()).To(HaveLen(1))
		time.Sleep(time.Minute)
		l.Expect(l.list()).To(HaveLen(2))
		l.Expect(l.count("tools/list")).To(Equal(2))
	})
	withLink(t, "with a ttlMs of 0", stateless.withoutNotifications(), func(l *link) {
		l.connect()
		l.add("b", nil)
		l.Expect(l.list()).To(HaveLen(2))
	})
	withLink(t, "if the subscription leaves tools out", stateless, func(l *link) {
		l.override(stream, func(w http.ResponseWriter, r *http.Request) {
			respond(http.StatusOK, "text/event-stream", `data: {"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":{}}}`+"\n\n")(w, r)
			_ = http.NewResponseController(w).Flush()
			hang(w, r)
		})
		l.connect()
		l.add("b", nil)
		l.Expect(l.list()).To(HaveLen(2))
	})
	withLink(t, "after the server has lost the session", stateful, func(l *link) {
		l.connect()
		for session := range l.server.Sessions() {
			l.Expect(session.Close()).To(Succeed())
		}
		l.add("b", nil)
		l.Expect(l.list()).To(HaveLen(2))
	})
	withLink(t, "after an outage, in which the server is seldom asked", stateless.withoutNotifications(), func(l *link) {
		l.connect()
		l.override("tools/list", hang)
		l.add("b", nil)
		l.Expect(l.list()).To(HaveLen(1))
		asked := l.count("tools/list")
		time.Sleep(time.Hour)
		l.Expect(l.list()).To(HaveLen(1))
		l.Expect(l.count("tools/list")).To(Equal(asked))

		l.override("tools/list", nil)
		time.Sleep(24 * time.Hour)
		l.Expect(l.list()).To(HaveLen(2))
	})
}

func TestFailedCallSaysWhyAndWhetherItRan(t *testing.T) {
	for version, options := range bothVersions {
		for code, effect := range map[int64]string{jsonrpc.CodeInvalidParams: noEffect, jsonrpc.CodeInternalError: someEffect, 7: someEffect} {
			withLink(t, fmt.Sprintf("code %d in %s", code, version), options, func(l *link) {
				l.add("a", func() error {
					return &jsonrpc.Error{Code: code, Message: "no such issue", Data: json.RawMessage(`{"field":"id"}`)}
				})
				call := l.connect()
				l.Expect(call()).To(And(ContainSubstring(effect), ContainSubstring("no such issue"), ContainSubstring(`{"field":"id"}`)))
				l.Expect(l.count("tools/call")).To(Equal(1))
				call()
				l.Expect(l.count("server/discover")).To(Equal(1))
			})
		}
	}
	for name, c := range map[string]struct {
		handler        http.HandlerFunc
		effect, reason string
	}{
		"400 with no id":      {rpcError(http.StatusBadRequest, -32000, "bad session"), noEffect, "400 Bad Request: bad session"},
		"400 after a failure": {rpcError(http.StatusBadRequest, jsonrpc.CodeInternalError, "disk full"), someEffect, "disk full"},
		"401":                 {respond(http.StatusUnauthorized, "text/html", "<html>"), noEffect, "check its credential"},
		"404":                 {rpcError(http.StatusNotFound, -32001, "session not found"), noEffect, "session not found"},
		"408":                 {rpcError(http.StatusRequestTimeout, -32001, "too slow"), someEffect, "too slow"},
		"429":                 {rpcError(http.StatusTooManyRequests, -32000, "slow down"), noEffect, "slow down"},
		"500":                 {rpcError(http.StatusInternalServerError, jsonrpc.CodeInvalidParams, "backend said no"), someEffect, "backend said no"},
		"502":                 {respond(http.StatusBadGateway, "text/html", "<html>"), someEffect, "502 Bad Gateway"},
		"303":                 {respond(http.StatusSeeOther, "text/html", ""), someEffect, "no redirect is followed"},
		"a lost connection":   {abort, someEffect, "no valid answer"},
	} {
		withLink(t, name, stateful, func(l *link) {
			call := l.connect()
			l.override("tools/call", c.handler)
			l.Expect(call()).To(And(ContainSubstring(c.effect), ContainSubstring(c.reason)))
			time.Sleep(time.Hour)
			l.Expect(l.count("tools/call")).To(Equal(1))
			l.override("tools/call", nil)
			l.Expect(call()).To(Equal("done"))
		})
	}
	withLink(t, "no connection", stateless.withoutNotifications().withTTL(time.Hour), func(l *link) {
		call := l.connect()
		l.Expect(l.web.Close()).To(Succeed())
		l.Expect(call()).To(And(HavePrefix("The call was not sent"), ContainSubstring("connection refused")))
	})
}

func TestReasonHasItsCredentialMasked(t *testing.T) {
	// The proxy does not know this spelling. The reason is long, so that a cut falls inside one of the copies.
	reason := strings.Repeat(strings.ReplaceAll(token, "-", `\u002D`), 300)
	masked := And(ContainSubstring("****"), Not(MatchRegexp(`\*t`)), Not(ContainSubstring("token")))
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusInternalServerError} {
		withLink(t, fmt.Sprint("in a call's ", status), stateful, func(l *link) {
			l.override("tools/call", rpcError(status, -32000, reason))
			l.Expect(l.connect()()).To(masked)
		})
	}
	withLink(t, "in a listing", stateful, func(l *link) {
		l.override("tools/list", rpcError(http.StatusBadRequest, -32000, reason))
		l.Expect(l.runner.Servers.List(ctx, l.gate, l.gate.Servers()[0])).Error().To(MatchError(masked))
	})
}
