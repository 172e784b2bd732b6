package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// Through the APIs that Gatehouse speaks, Ollama drops the oldest messages of a request that is too
// long, the prompt first, and says nothing. Its own API can be told not to, and so guards each request.

const (
	// ollamaDefaultWindow is what Ollama gives a model on a machine without a large GPU.
	ollamaDefaultWindow = 4096
	// ollamaMargin is for the tokens by which Ollama's APIs may differ in how they word a request.
	ollamaMargin = 32
)

func (c *Client) askOllama(ctx context.Context, via *exchange) (serverFacts, error) {
	t := c.target
	if strings.HasSuffix(t.model, "cloud") || strings.HasPrefix(t.endpoint, "https://ollama.com") {
		return serverFacts{}, nil // Hosted models have their full window, and refuse more.
	}
	loaded, err := c.query(ctx, via, "/api/ps", nil)
	if err := c.unlessItCannotTell(via, err); err != nil {
		return serverFacts{}, err
	}
	if !loaded.Get("models").IsArray() && t.provider.Server != provider.Ollama {
		return serverFacts{}, nil
	}
	// A request without a prompt loads the model. Another client may have loaded it with another window.
	if _, err = c.query(ctx, via, "/api/generate", map[string]any{"model": t.model, "stream": false}); c.unlessItCannotTell(via, err) != nil {
		return serverFacts{}, err
	}
	if loaded, err = c.query(ctx, via, "/api/ps", nil); c.unlessItCannotTell(via, err) != nil {
		return serverFacts{}, err
	}
	for _, m := range loaded.Get("models").Array() {
		if window := m.Get("context_length").Int(); window > 0 && isOllamaName(m.Get("name").Str, t.model) {
			return serverFacts{window: window, cutsSilently: true, source: fmt.Sprintf("The server (ollama) takes %d tokens.", window)}, nil
		}
	}
	window := cmp.Or(t.ContextWindow, ollamaDefaultWindow)
	return serverFacts{window: window, cutsSilently: true, source: fmt.Sprintf(
		"Ollama did not give the model's window at /api/ps, so it is taken to be %d tokens; contextWindow sets that.", window)}, nil
}

// isOllamaName says whether a model that Ollama lists is the one that a user named.
func isOllamaName(listed, named string) bool {
	named = strings.TrimPrefix(strings.TrimPrefix(named, "registry.ollama.ai/"), "library/")
	return strings.EqualFold(listed, named) || strings.EqualFold(listed, named+":latest")
}

type ollamaRequest struct {
	Model    string          `json:"model"`
	Stream   bool            `json:"stream"`
	Truncate bool            `json:"truncate"`
	Shift    bool            `json:"shift"`
	Options  map[string]int  `json:"options"`
	Tools    []chatTool      `json:"tools,omitempty"`
	Messages []ollamaMessage `json:"messages"`
}

type ollamaMessage struct {
	Role     Role         `json:"role"`
	Content  string       `json:"content"`
	Thinking *string      `json:"thinking,omitempty"`
	Calls    []ollamaCall `json:"tool_calls,omitempty"`
	CallID   string       `json:"tool_call_id,omitempty"`
	ToolName string       `json:"tool_name,omitempty"`
}

type ollamaCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// roomInOllama has Ollama read the request uncut and write one token. It returns an output limit under
// which the reply fits the window too. The request itself then finds its prompt in Ollama's cache.
func (c *Client) roomInOllama(ctx context.Context, via *exchange, req Request, limit int64) (int64, error) {
	window := c.facts().window
	answer, err := c.query(ctx, via, "/api/chat", c.target.ollamaRequest(req))
	if isKind(err, ContextOverflow) {
		return 0, ollamaOverflow(window)
	}
	if isKind(err, Unavailable) || err != nil && via.status == 0 {
		return 0, err
	}
	counted := answer.Get("prompt_eval_count").Int()
	if counted == 0 { // A gateway may hide this API. The reply's usage is still checked.
		return limit, nil
	}
	room := window - counted - ollamaMargin
	if room < window/16 {
		return 0, ollamaOverflow(window)
	}
	return min(room, cmp.Or(limit, room)), nil
}

func (t target) ollamaRequest(req Request) ollamaRequest {
	body := ollamaRequest{Model: t.model, Options: map[string]int{"num_predict": 1}, Tools: chatTools(req.Tools)}
	if strings.TrimSpace(req.System) != "" {
		body.Messages = append(body.Messages, ollamaMessage{Role: "system", Content: req.System})
	}
	toolNames := map[string]string{}
	for _, m := range req.Messages {
		message := ollamaMessage{Role: m.Role, Content: m.Text, Thinking: t.recall(m.Reasoning, 0).ollamaThinking(), CallID: m.CallID, ToolName: toolNames[m.CallID]}
		for _, call := range m.Calls {
			made := ollamaCall{ID: call.ID}
			made.Function.Name, made.Function.Arguments = call.Name, json.RawMessage(call.Arguments)
			message.Calls, toolNames[call.ID] = append(message.Calls, made), call.Name
		}
		body.Messages = append(body.Messages, message)
	}
	return body
}

// ollamaThinking is the model's reasoning, which Ollama gives as plain text in each API.
func (m memo) ollamaThinking() *string {
	switch {
	case len(m.Thoughts) > 0:
		return &m.Thoughts[0].Thinking
	case len(m.Items) > 0:
		return &m.Items[0].Encrypted
	default:
		return m.Fields.Reasoning
	}
}

func ollamaOverflow(window int64) *Error {
	return &Error{Kind: ContextOverflow, Window: window, Message: fmt.Sprintf(
		"the conversation does not fit the %d tokens that Ollama gives the model; start Ollama with a larger OLLAMA_CONTEXT_LENGTH", window)}
}
