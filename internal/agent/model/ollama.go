package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// In its OpenAI and Anthropic APIs, Ollama silently drops the oldest messages of an oversized request, starting with the
// prompt. Only its native API can turn that off, so the client checks each request there first.

const (
	// ollamaDefaultWindow is what Ollama gives a model on a machine without a large GPU.
	ollamaDefaultWindow = 4096
	// ollamaMargin allows for Ollama's APIs rendering the same request to slightly different numbers of tokens.
	ollamaMargin = 32
)

func (c *Client) probeOllama(ctx context.Context, att *attempt) (serverInfo, error) {
	t := c.target
	if strings.HasSuffix(t.model, "cloud") || strings.HasPrefix(t.endpoint, "https://ollama.com") {
		return serverInfo{}, nil // Hosted models have their full window, and reject an oversized request.
	}
	loaded, err := c.query(ctx, att, "/api/ps", nil)
	if err := c.ignoreUnsupported(att, err); err != nil {
		return serverInfo{}, err
	}
	if !loaded.Get("models").IsArray() && t.provider.Server != provider.Ollama {
		return serverInfo{}, nil
	}
	// A request without a prompt loads the model. Another client may have loaded it with another window.
	_, err = c.query(ctx, att, "/api/generate", map[string]any{"model": t.model, "stream": false})
	if err := c.ignoreUnsupported(att, err); err != nil {
		return serverInfo{}, err
	}
	loaded, err = c.query(ctx, att, "/api/ps", nil)
	if err := c.ignoreUnsupported(att, err); err != nil {
		return serverInfo{}, err
	}
	for _, m := range loaded.Get("models").Array() {
		if window := m.Get("context_length").Int(); window > 0 && isOllamaName(m.Get("name").Str, t.model) {
			return serverInfo{window: window, truncatesSilently: true, source: fmt.Sprintf("The server (ollama) takes %d tokens.", window)}, nil
		}
	}
	window := cmp.Or(t.ContextWindow, ollamaDefaultWindow)
	return serverInfo{window: window, truncatesSilently: true, source: fmt.Sprintf(
		"Ollama did not give the model's window at /api/ps, so it is taken to be %d tokens; contextWindow sets that.", window)}, nil
}

// isOllamaName reports whether a name that Ollama lists refers to the model that the user named.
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

// ollamaOutputLimit has Ollama read the request without truncation and generate one token. It returns an output limit that
// keeps the reply within the window. The real request then finds its prompt in Ollama's cache.
func (c *Client) ollamaOutputLimit(ctx context.Context, att *attempt, req Request, limit int64) (int64, error) {
	window := c.serverInfo().window
	answer, err := c.query(ctx, att, "/api/chat", c.target.ollamaRequest(req))
	if isKind(err, ContextOverflow) {
		return 0, ollamaOverflow(window)
	}
	if isKind(err, Unavailable) || err != nil && att.status == 0 {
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
		message := ollamaMessage{Role: m.Role, Content: m.Text, Thinking: t.decodeProviderData(m.Reasoning, 0).ollamaThinking(), CallID: m.CallID, ToolName: toolNames[m.CallID]}
		for _, call := range m.Calls {
			converted := ollamaCall{ID: call.ID}
			converted.Function.Name, converted.Function.Arguments = call.Name, json.RawMessage(call.Arguments)
			message.Calls = append(message.Calls, converted)
			toolNames[call.ID] = call.Name
		}
		body.Messages = append(body.Messages, message)
	}
	return body
}

// ollamaThinking returns the model's reasoning, which Ollama gives as plain text in each API.
func (d providerData) ollamaThinking() *string {
	switch {
	case len(d.Thoughts) > 0:
		return &d.Thoughts[0].Thinking
	case len(d.Items) > 0:
		return &d.Items[0].Encrypted
	default:
		return d.Fields.Reasoning
	}
}

func ollamaOverflow(window int64) *Error {
	return &Error{Kind: ContextOverflow, Window: window, Message: fmt.Sprintf(
		"the conversation does not fit the %d tokens that Ollama gives the model; start Ollama with a larger OLLAMA_CONTEXT_LENGTH", window)}
}
