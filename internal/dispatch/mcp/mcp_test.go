package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/dispatch/mcp"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp/mcptest"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func TestMCP(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "MCP")
}

var ctx = context.Background()

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

func tryDial(url string, timeout time.Duration) (*mcp.Session, error) {
	session, err := mcp.Dial(ctx, &tool.Server{Name: "s", URL: url, Timeout: timeout}, &http.Transport{DisableKeepAlives: true})
	if err == nil {
		DeferCleanup(session.Close)
	}
	return session, err
}

func dial(url string) *mcp.Session { return must(tryDial(url, time.Minute)) }

// reply answers a request, whose id it is given.
type reply func(w http.ResponseWriter, r *http.Request, id string)

func result(text string) reply {
	return func(w http.ResponseWriter, _ *http.Request, id string) {
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, text)
	}
}

func hang(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() }

func endless(contentType, piece string) reply {
	return func(w http.ResponseWriter, r *http.Request, _ string) {
		w.Header().Set("Content-Type", contentType)
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, piece)
		}
	}
}

// handmade is a server that breaks the protocol in one method, and counts the requests for that method.
func handmade(method string, answer reply) (url string, requests *atomic.Int32) {
	requests = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &request)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case request.Method == method:
			requests.Add(1)
			answer(w, r, string(request.ID))
		case request.Method == "initialize":
			result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"x","version":"1"}}`)(w, r, string(request.ID))
		case strings.HasPrefix(request.Method, "notifications/"):
			w.WriteHeader(http.StatusAccepted)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}))
	DeferCleanup(server.Close)
	return server.URL, requests
}

func listed(tools string) mcp.Listing {
	url, _ := handmade("tools/list", result(`{"tools":[`+tools+`]}`))
	return must(dial(url).List(ctx))
}

var _ = Describe("A list of tools", func() {
	It("is read from all pages, and again after a change", func() {
		server := mcptest.NewServer("e", "d", "c", "b", "a")
		session := dial(server.URL)
		Expect(tool.Names(must(session.List(ctx)).Tools)).To(HaveExactElements("s__a", "s__b", "s__c", "s__d", "s__e"))
		Eventually(func() bool { must(session.List(ctx)); return session.Stale() }).Should(BeFalse())
		server.RemoveTools("c")
		Eventually(session.Stale).Should(BeTrue())
		Expect(must(session.List(ctx)).Tools).To(HaveLen(4))
	})

	It("gives no tool a name that providers refuse, or that is another's", func() {
		taken, long := strings.TrimPrefix(tool.Portable("s__a.b"), "s__"), strings.Repeat("x", 70)
		listing := listed(`{"name":"a_b"},{"name":"a.b"},{"name":"a/b"},{"name":"` + taken + `"},{"name":"twin"},{"name":"twin"},{"name":""},null,` +
			`{"name":"` + long + `1"},{"name":"` + long + `2"}`)
		Expect(tool.Names(listing.Tools)).To(And(HaveLen(5), HaveEach(MatchRegexp(`^s__[a-zA-Z0-9_-]{1,61}$`))))
		Expect(listing.Tools).To(ContainElement(And(HaveField("Name", "s__"+taken), HaveField("Remote", "a.b"))))
		Expect(listing.LeftOut).To(HaveLen(3))
	})

	It("is held to sizes", func() {
		huge := strings.Repeat("x", 100<<10)
		listing := listed(`{"name":"a","description":"` + huge + `"},{"name":"b","inputSchema":{"description":"` + huge + `"}}`)
		Expect(listing.Tools).To(ConsistOf(HaveField("Description", HaveSuffix("more bytes]"))))
		Expect(listing.LeftOut).To(ConsistOf(ContainSubstring(`"b" is larger than`)))
	})

	DescribeTable("keeps a tool whose schema is odd",
		func(schema, shown string) {
			t := listed(`{"name":"a","inputSchema":` + schema + `}`).Tools[0]
			Expect(string(must(json.Marshal(t.Parameters())))).To(And(ContainSubstring(`"type":"object"`), ContainSubstring(shown)))
			Expect(t.Prepare(tool.Args{"a": "x"})).To(HaveKeyWithValue("a", "x"))
		},
		Entry("none", `null`, `"properties":{}`),
		Entry("draft 7", `{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":{"$ref":"#/definitions/A"}},"definitions":{"A":{"minLength":1}}}`, `minLength`),
		Entry("draft 4", `{"properties":{"a":{"type":"string","required":true,"description":"kept"}}}`, `kept`),
		Entry("a lookahead", `{"properties":{"a":{"pattern":"^(?!y)","format":"word"}}}`, `{"format":"word"}`),
		Entry("an unknown keyword", `{"properties":{"a":{"hint":1}}}`, `"hint":1`),
		Entry("an unknown type", `{"properties":{"a":{"type":"str"}}}`, `"a":true`),
		Entry("a remote reference", `{"properties":{"a":{"$ref":"http://schemas.invalid/a"}}}`, `"a":true`),
		Entry("a loop", `{"properties":{"a":{"$ref":"#/$defs/A"}},"$defs":{"A":{"allOf":[{"$ref":"#/$defs/A"}]}}}`, `$ref`),
		Entry("alternatives at the top", `{"anyOf":[{"properties":{"a":{"description":"kept"}}}]}`, `kept`),
	)

	It("lets arguments be checked, and filled in, before anyone is asked", func() {
		t := listed(`{"name":"a","inputSchema":{"properties":{"n":{"type":"integer"},"force":{"default":true}},"required":["n"]}}`).Tools[0]
		Expect(t.Prepare(tool.Args{"n": int64(1)})).To(HaveKeyWithValue("force", true))
		Expect(t.Prepare(tool.Args{"n": "one"})).Error().To(HaveOccurred())
		Expect(t.Prepare(tool.Args{})).Error().To(HaveOccurred())
	})

	DescribeTable("fails", func(answer reply, timeout time.Duration, cause string) {
		url, _ := handmade("tools/list", answer)
		Expect(must(tryDial(url, timeout)).List(ctx)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("with no last page", result(`{"tools":[],"nextCursor":"again"}`), time.Minute, "past 100 pages"),
		Entry("with too many tools", result(`{"tools":[`+strings.Repeat(`{"name":"a"},`, 500)+`{"name":"a"}]}`), time.Minute, "more than 500"),
		Entry("with no answer", reply(hang), 2*time.Second, "timeoutSeconds"),
	)
})

var _ = Describe("A call", func() {
	DescribeTable("shows what came back", func(answer, text string) {
		url, requests := handmade("tools/call", result(answer))
		Expect(must(dial(url).Call(ctx, "a", nil)).Text).To(MatchRegexp(text))
		Expect(requests.Load()).To(BeEquivalentTo(1))
	},
		Entry("nothing", `{"content":[]}`, `No output`),
		Entry("media", `{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"},{"type":"audio","mimeType":"audio/wav","data":"AAAA"}]}`, `image/png, 3 bytes.*\n.*audio/wav`),
		Entry("resources", `{"content":[{"type":"resource_link","uri":"x:1"},{"type":"resource","resource":{"uri":"x:2","text":"words"}},{"type":"resource"}]}`, `(?s)x:1.*x:2.*words.*another kind`),
		Entry("structure alone", `{"content":[],"structuredContent":{"a":1}}`, `^{"a":1}$`),
		Entry("structure that is repeated", `{"content":[{"type":"text","text":"{\"a\": 1}"}],"structuredContent":{"a":1}}`, `^{"a": 1}$`),
		Entry("a wish to be called again", `{"resultType":"input_required","requestState":"x","inputRequests":{"r":{"method":"roots/list","params":{}}}}`, `more input`),
	)

	DescribeTable("is not sent again", func(answer reply, timeout time.Duration, cause string) {
		url, requests := handmade("tools/call", answer)
		session := must(tryDial(url, timeout))
		Expect(session.Call(ctx, "a", nil)).Error().To(MatchError(ContainSubstring(cause)))
		Expect(session.Ended()).To(BeTrue())
		Expect(requests.Load()).To(BeEquivalentTo(1))
	},
		Entry("after a timeout", reply(hang), 2*time.Second, "timeoutSeconds"),
		Entry("after a lost connection", reply(func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) }), time.Minute, "EOF"),
		Entry("after a 503", reply(func(w http.ResponseWriter, _ *http.Request, _ string) { w.WriteHeader(http.StatusServiceUnavailable) }), time.Minute, "503"),
		Entry("after a redirect", reply(func(w http.ResponseWriter, r *http.Request, _ string) {
			http.Redirect(w, r, "/other", http.StatusTemporaryRedirect)
		}), time.Minute, `"/other" is meant`),
		Entry("after an endless answer", endless("application/json", strings.Repeat(" ", 1<<16)), time.Minute, "more than 8 MiB"),
		Entry("after endless messages", endless("text/event-stream", `data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`+"\n\n"), time.Minute, "2000 messages"),
	)

	It("keeps the session when the server refuses it", func() {
		session := dial(mcptest.NewServer("a").URL)
		Expect(session.Call(ctx, "b", nil)).To(And(HaveField("IsError", true), HaveField("Text", ContainSubstring("unknown tool"))))
		Expect(session.Call(ctx, "a", tool.Args{"id": int64(9007199254740993)})).To(HaveField("Text", `{"id":9007199254740993}`))
	})

	It("has its response resumed, if the server closes the connection early", func() {
		server := mcptest.NewServer()
		server.Add("a", func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			call.Extra.CloseSSEStream(sdk.CloseSSEStreamArgs{RetryAfter: time.Millisecond})
			return mcptest.Text("done"), nil
		})
		options := &sdk.StreamableHTTPOptions{EventStore: sdk.NewMemoryEventStore(nil)}
		server.Fail(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server.Server }, options).ServeHTTP)
		Expect(dial(server.URL).Call(ctx, "a", nil)).To(HaveField("Text", "done"))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("is not taken for refused if a program's response cannot be read", func() {
		ours, theirs := net.Pipe()
		go func() {
			requests := json.NewDecoder(theirs)
			for {
				var request struct {
					ID     json.RawMessage
					Method string
				}
				switch err := requests.Decode(&request); {
				case err != nil:
					return
				case request.Method == "tools/call":
					_, _ = io.WriteString(theirs, `{"jsonrpc":"2.0","result":{}}`+"\n")
				case request.ID != nil:
					_, _ = fmt.Fprintf(theirs, `{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18"}}`+"\n", request.ID)
				}
			}
		}()
		session := must(mcp.Start(ctx, &tool.Server{Name: "s", Timeout: time.Minute}, func() (io.ReadWriteCloser, error) { return ours, nil }))
		DeferCleanup(session.Close)
		// The SDK ends the session at the same moment, so the failure may come as a result or as an error.
		Expect(fmt.Sprint(session.Call(ctx, "a", nil))).To(And(ContainSubstring("invalid request"), Not(ContainSubstring("refused"))))
	})

	It("gets the server no model, person or roots", func() {
		server := mcptest.NewServer()
		//nolint:staticcheck // Servers still ask for what the protocol has deprecated.
		server.Add("ask", func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			_, roots := call.Session.ListRoots(ctx, nil)
			_, sampling := call.Session.CreateMessage(ctx, &sdk.CreateMessageParams{})
			_, elicitation := call.Session.Elicit(ctx, &sdk.ElicitParams{Message: "Password?"})
			return mcptest.Text(fmt.Sprint(roots != nil, sampling != nil, elicitation != nil)), nil
		})
		Expect(dial(server.URL).Call(ctx, "ask", nil)).To(HaveField("Text", "true true true"))
	})
})

var _ = It("gives up a start that hangs", func() {
	url, _ := handmade("initialize", hang)
	Expect(tryDial(url, 300*time.Millisecond)).Error().To(MatchError(ContainSubstring("timeoutSeconds")))
})
