//go:build linux

package agent_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// bindingClaude signs each thought for the messages before it, and refuses one that comes back after others.
type bindingClaude struct {
	mu sync.Mutex
	// kept counts the thoughts in each request that it accepted.
	kept []int
}

func (c *bindingClaude) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	prefix, thoughts := sha256.New(), 0
	for _, m := range gjson.GetBytes(must(io.ReadAll(r.Body)), "messages").Array() {
		if signature := m.Get("content.0.signature").Str; signature != "" {
			if thoughts++; signature != fmt.Sprintf("%x", prefix.Sum(nil)) {
				http.Error(w, `{"error":{"message":"Invalid signature in thinking block. The block is bound to a different conversation."}}`, http.StatusBadRequest)
				return
			}
		}
		_, _ = io.WriteString(prefix, m.Get("content.#.text").Raw+m.Get("content.#.content").Raw)
	}
	c.kept = append(c.kept, thoughts)
	last := args{"type": "tool_use", "id": "t", "name": "read_file", "input": args{"path": "big", "offset": len(c.kept)}}
	if len(c.kept) == 16 {
		last = args{"type": "text", "text": "Done."}
	}
	_ = json.NewEncoder(w).Encode(args{"content": []args{{"type": "thinking", "signature": fmt.Sprintf("%x", prefix.Sum(nil))}, last}})
}

var _ = Describe("A model's reasoning", func() {
	It("is dropped aloud when a compaction has made it invalid, and kept again from then on", func() {
		claude := &bindingClaude{}
		server := httptest.NewServer(claude)
		DeferCleanup(server.Close)
		r := newRun(tree{"big": strings.Repeat("Some words on a line.\n", 200)}, done)
		r.spec.Model = v1alpha1.Model{Name: "anthropic:m", BaseURL: server.URL, ContextWindow: 24000}
		r.start().succeeds()

		Expect(r.entries(journal.Compaction, journal.DropReasoning)).To(HaveExactElements(
			HaveField("Type", journal.Compaction), HaveField("Text", ContainSubstring("different conversation"))))
		Expect(r.reports()).To(ContainElement(HaveField("Warning.Reason", v1alpha1.ReasonReasoningDropped)))
		Expect(fmt.Sprint(claude.kept)).To(MatchRegexp(`^\[0 1 2 .* 0 1 2`))
	})

	It("goes back over the Responses API", func() {
		r := newRun(tree{}, calls(write("out/a")), done)
		r.spec.Model.API = v1alpha1.ModelAPIResponses
		Expect(r.start().succeeds().Usage.OutputTokens).To(BeNumerically(">", 0))
		Expect(r.requests()[1]).To(And(HaveField("Protocol", "responses"), HaveField("Messages", ContainElement(HaveField("Reasoned", true)))))
	})
})

var _ = Describe("A model's server", func() {
	It("is asked for its window, to which the conversation is then compacted", func() {
		read := calls(script.Call{Tool: "read_file", Args: args{"path": "big"}})
		r := newRun(tree{"big": strings.Repeat("Some words on a line.\n", 2000)}, read, done)
		routes := http.NewServeMux()
		routes.Handle("/", r.model)
		routes.HandleFunc("/props", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"default_generation_settings":{"n_ctx":8192}}`)
		})
		server := httptest.NewServer(routes)
		DeferCleanup(server.Close)
		r.spec.Model.BaseURL = server.URL
		r.start().succeeds()
		Expect(r.entries(journal.Window, journal.Compaction)).To(HaveExactElements(
			HaveField("Window", int64(8192)), HaveField("Compaction.After", BeNumerically("<", 8192))))
	})

	It("gets a smaller output limit once it has stated a window that the default fills", func() {
		r := newRun(tree{}, done)
		Expect(r.model.Put("m", script.Script{ContextWindow: 16000, Turns: []script.Turn{done}})).To(Succeed())
		r.spec.Model.Name = "anthropic:m"
		r.start().succeeds()
		Expect(r.requests()).To(HaveExactElements(HaveField("MaxTokens", int64(32000)), HaveField("MaxTokens", int64(4000))))
	})

	It("gets the run's headers, with values from Secrets", func() {
		r := newRun(tree{}, done)
		seen := make(chan http.Header, 1)
		r.model.Intercept = func(req *http.Request, _ script.Request) bool { seen <- req.Header; return false }
		r.secrets.Store("gateway/key", "from-a-secret")
		r.spec.Model.Headers = []v1alpha1.ModelHeader{
			{Name: "X-Team", Value: "search"}, {Name: "X-Gateway-Key", SecretKeyRef: &v1alpha1.SecretKeyReference{Name: "gateway", Key: "key"}},
		}
		r.start().succeeds()
		Expect(seen).To(Receive(And(HaveKeyWithValue("X-Team", ConsistOf("search")), HaveKeyWithValue("X-Gateway-Key", ConsistOf("from-a-secret")))))
	})
})
