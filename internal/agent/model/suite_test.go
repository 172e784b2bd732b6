package model_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

func TestModel(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Model")
}

const (
	chat      = "custom:m"
	messages  = "anthropic:m"
	responses = "azure:m"
	attempts  = 3
)

var hello = model.Request{
	System:   "Be brief.",
	Tools:    []model.Tool{{Name: "read", Description: "Reads.", Parameters: json.RawMessage(`{"type":"object"}`)}},
	Messages: []model.Message{{Role: model.User, Text: "Hello"}},
}

// mock is a server that answers with each handler in turn, and then repeats the last handler.
type mock struct {
	url string

	mu   sync.Mutex
	seen []received
}

type received struct {
	path   string
	header http.Header
	body   gjson.Result
}

func (r received) key() string {
	return strings.TrimPrefix(r.header.Get("Authorization"), "Bearer ") + r.header.Get("X-Api-Key")
}

func serve(answers ...http.HandlerFunc) *mock {
	m := &mock{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.mu.Lock()
		answer := answers[min(len(m.seen), len(answers)-1)]
		m.seen = append(m.seen, received{path: r.URL.Path, header: r.Header, body: gjson.ParseBytes(body)})
		m.mu.Unlock()
		answer(w, r)
	}))
	DeferCleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *mock) requests() []received {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen
}

// sent returns the JSON at a path in the latest request.
func (m *mock) sent(path string) string {
	seen := m.requests()
	return seen[len(seen)-1].body.Get(path).Raw
}

type setting func(*model.Config)

func withKey(key string) setting {
	return func(c *model.Config) { c.APIKey = func() string { return key } }
}

func newClient(name, url string, settings ...setting) *model.Client {
	GinkgoHelper()
	config := model.Config{Name: name, BaseURL: url, Retry: model.RetryPolicy{Attempts: attempts, FirstDelay: time.Millisecond}}
	for _, set := range settings {
		set(&config)
	}
	client, err := model.New(config)
	Expect(err).NotTo(HaveOccurred())
	return client
}

func (m *mock) ask(name string, req model.Request, settings ...setting) model.Reply {
	GinkgoHelper()
	reply, err := newClient(name, m.url, settings...).Complete(context.Background(), req)
	Expect(err).NotTo(HaveOccurred())
	return reply
}

func (m *mock) failure(name string, req model.Request, settings ...setting) *model.Error {
	GinkgoHelper()
	_, err := newClient(name, m.url, settings...).Complete(context.Background(), req)
	failure, ok := errors.AsType[*model.Error](err)
	Expect(ok).To(BeTrue(), "want a *model.Error, got %v", err)
	return failure
}

// after returns the conversation hello, followed by a reply and by a result for each of the reply's calls.
func after(reply model.Reply) model.Request {
	req := hello
	req.Messages = []model.Message{hello.Messages[0], {Role: model.Assistant, Text: reply.Text, Calls: reply.Calls, Reasoning: reply.Reasoning}}
	for _, call := range reply.Calls {
		req.Messages = append(req.Messages, model.Message{Role: model.ToolResult, CallID: call.ID, Text: "done"})
	}
	return req
}

func respond(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func stream(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			if name := gjson.Get(event, "type").Str; name != "" {
				_, _ = io.WriteString(w, "event: "+name+"\n")
			}
			_, _ = io.WriteString(w, "data: "+event+"\n\n")
		}
		_ = http.NewResponseController(w).Flush()
	}
}

const (
	done         = "[DONE]"
	messageStart = `{"type":"message_start","message":{"content":[],"usage":{"input_tokens":10,"output_tokens":1}}}`
	messageStop  = `{"type":"message_stop"}`
)

func delta(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }

func callPiece(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }

func finish(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

func blockStart(index, block string) string {
	return `{"type":"content_block_start","index":` + index + `,"content_block":` + block + `}`
}

func blockDelta(fields string) string {
	return `{"type":"content_block_delta","index":0,"delta":{` + fields + `}}`
}

func stop(reason string) string {
	return `{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":7}}`
}

// sayHi answers in the protocol that it is asked in.
func sayHi(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/responses") {
		stream(itemDone(`{"type":"message","content":[{"type":"output_text","text":"Hi"}]}`), ended("completed", `"output":[]`))(w, r)
		return
	}
	if r.Header.Get("Anthropic-Version") == "" && !strings.HasSuffix(r.URL.Path, ":streamRawPredict") {
		stream(delta(`"content":"Hi"`), finish("stop"), done)(w, r)
		return
	}
	stream(messageStart, blockStart("0", `{"type":"text","text":""}`), blockDelta(`"type":"text_delta","text":"Hi"`),
		stop("end_turn"), messageStop)(w, r)
}

func forChatAndMessages(specs func(name string)) {
	Context("over chat completions", func() { specs(chat) })
	Context("over messages", func() { specs(messages) })
}

func forEachAPI(specs func(name string)) {
	forChatAndMessages(specs)
	Context("over responses", func() { specs(responses) })
}
