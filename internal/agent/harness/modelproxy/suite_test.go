package modelproxy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/agent/harness/modelproxy"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

func TestModelProxy(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	RunSpecs(t, "Model proxy")
}

const (
	messages  = provider.Messages
	responses = provider.Responses
	key       = "sk-0123456789abcdefghij"
)

var paths = map[provider.API]string{messages: "/v1/messages", responses: "/v1/responses"}

func stream(events ...string) (all string) {
	for _, event := range events {
		all += "event: " + gjson.Get(event, "type").Str + "\ndata: " + event + "\n\n"
	}
	return all
}

// replies repeat the key, in one case split between two events.
var replies = map[provider.API]string{
	messages: stream(
		`{"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","content":[],"usage":{"input_tokens":10,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm."}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"signed"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"Saw `+key[:9]+`"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"`+key[9:]+`"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"c1","name":"mcp__gate__run","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"b\":1,"}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"\"a\":2}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}`,
		`{"type":"message_stop"}`),
	responses: stream(
		`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"signed"}}`,
		`{"type":"response.output_item.done","item":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Saw `+key+`"}]}}`,
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c1","namespace":"mcp__gate","name":"run","arguments":"{\"b\":1,\"a\":2}"}}`,
		`{"type":"response.completed","response":{"id":"resp_1","status":"completed","output":[],"usage":{"input_tokens":10,"output_tokens":5}}}`),
}

type arrival struct {
	target, body string
	header       http.Header
}

type askFunc = func(context.Context) (model.Reply, error)

// rig is a proxy in front of a mock provider. Change config, client and provide before start.
type rig struct {
	config  modelproxy.Config
	client  model.Config
	provide http.HandlerFunc
	server  *httptest.Server

	arrived    chan arrival
	seen       chan modelproxy.Request
	journalled chan model.Reply
	refused    chan string
	// hungUp receives once the proxy's server knows that a request is over, or that its client has gone.
	hungUp chan struct{}
}

func newRig(api provider.API) *rig {
	r := &rig{
		arrived: make(chan arrival, 20), seen: make(chan modelproxy.Request, 20), journalled: make(chan model.Reply, 20),
		refused: make(chan string, 20), hungUp: make(chan struct{}, 20),
	}
	r.provide = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Openai-Organization", "private")
		_, _ = io.WriteString(w, replies[api])
	}
	r.client = model.Config{
		Name: "custom:m", API: api, APIKey: func() string { return key }, Retry: model.RetryPolicy{Attempts: 2, FirstDelay: time.Millisecond},
	}
	r.config = modelproxy.Config{API: api, Turn: r.turn, Refused: func(why string) { r.refused <- why }, KeepAlive: time.Hour}
	return r
}

func (r *rig) turn(ctx context.Context, seen modelproxy.Request, ask askFunc) error {
	r.seen <- seen
	reply, err := ask(ctx)
	if err == nil {
		r.journalled <- reply
	}
	return err
}

func (r *rig) start() *rig {
	GinkgoHelper()
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.arrived <- arrival{target: req.RequestURI, body: string(body), header: req.Header}
		r.provide(w, req)
	}))
	DeferCleanup(mock.Close)
	r.client.BaseURL = mock.URL + r.client.BaseURL
	var err error
	r.config.Client, err = model.New(r.client)
	Expect(err).NotTo(HaveOccurred())
	proxy := modelproxy.New(r.config)
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		context.AfterFunc(req.Context(), func() { r.hungUp <- struct{}{} })
		proxy.ServeHTTP(w, req)
	}))
	DeferCleanup(r.server.Close)
	return r
}

// send writes a request as it is given, which an HTTP client would not.
func (r *rig) send(line, body string, headers ...string) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", r.server.Listener.Addr().String())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = conn.Close() })
	headers = append(headers, "Host: proxy")
	if body != "" {
		headers = append(headers, fmt.Sprint("Content-Length: ", len(body)))
	}
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\n%s\r\n\r\n%s", line, strings.Join(headers, "\r\n"), body)
	Expect(err).NotTo(HaveOccurred())
	return conn
}

// ask sends a request for the run's model, with these further fields.
func (r *rig) ask(fields string, headers ...string) net.Conn {
	GinkgoHelper()
	return r.send("POST "+paths[r.config.API]+"?beta=true", `{"model":"m",`+fields+`}`, headers...)
}

type answer struct {
	status int
	header http.Header
	body   string
}

// read returns the response. It calls started once the headers have come.
func read(conn net.Conn, started ...func()) answer {
	GinkgoHelper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = resp.Body.Close() }()
	for _, f := range started {
		f()
	}
	body, err := io.ReadAll(resp.Body)
	Expect(err).NotTo(HaveOccurred())
	return answer{status: resp.StatusCode, header: resp.Header, body: string(body)}
}
