package model

import (
	"encoding/json"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// messagesVersion is the version of the API that this package implements, and vertexVersion is Vertex's name for it. Version
// 2026-10-21 and later reject any request with a temperature.
const (
	messagesVersion = "2023-06-01"
	vertexVersion   = "vertex-2023-10-16"
)

// messagesProtocol speaks Anthropic messages.
type messagesProtocol struct {
	target
	limit int64
}

type messagesRequest struct {
	Model       string   `json:"model,omitempty"`
	Version     string   `json:"anthropic_version,omitempty"`
	Stream      bool     `json:"stream"`
	MaxTokens   int64    `json:"max_tokens"`
	Temperature *float64 `json:"temperature,omitempty"`
	effortFields
	ToolChoice json.RawMessage `json:"tool_choice,omitempty"`
	Tools      []messagesTool  `json:"tools,omitempty"`
	System     []textBlock     `json:"system,omitempty"`
	Messages   []messagesTurn  `json:"messages"`
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
	Cache       *cacheControl   `json:"cache_control,omitempty"`
}

type messagesTurn struct {
	Role    Role           `json:"role"`
	Content []contentBlock `json:"content"`
}

// contentBlock has a group of fields for each type of block.
type contentBlock struct {
	Type string `json:"type"`

	Text string `json:"text,omitempty"`

	Thinking  *string `json:"thinking,omitempty"`
	Signature *string `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID  string      `json:"tool_use_id,omitempty"`
	IsError bool        `json:"is_error,omitempty"`
	Content []textBlock `json:"content,omitempty"`

	Cache *cacheControl `json:"cache_control,omitempty"`
}

func (p *messagesProtocol) body(req Request, applied workarounds) any {
	body := messagesRequest{
		Model: p.model, Stream: true, MaxTokens: p.limit, Temperature: p.Temperature, effortFields: p.effort(p.limit, applied),
		Messages: p.turns(req.Messages, applied),
	}
	if p.provider.Name == provider.Vertex { // Vertex takes the model's name from the URL.
		body.Model, body.Version = "", vertexVersion
	}
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, messagesTool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters})
	}
	if len(req.Tools) > 0 && !p.ParallelToolCalls {
		body.ToolChoice = json.RawMessage(`{"type":"auto","disable_parallel_tool_use":true}`)
	}
	// The server reads the tools before the system prompt, so one cache breakpoint covers both.
	if strings.TrimSpace(req.System) != "" {
		body.System = textBlocks(req.System, true)
	} else if len(body.Tools) > 0 {
		body.Tools[len(body.Tools)-1].Cache = cacheControlIf(true)
	}
	return body
}

// turns merges the messages between two assistant turns, because all results of a turn must be in one user message.
func (p *messagesProtocol) turns(messages []Message, applied workarounds) []messagesTurn {
	var turns []messagesTurn
	points := cacheBreakpoints(messages)
	for i, m := range messages {
		if m.Role == Assistant {
			turns = append(turns, messagesTurn{Role: Assistant, Content: p.assistantBlocks(m, applied)})
			continue
		}
		if i == 0 || messages[i-1].Role == Assistant {
			turns = append(turns, messagesTurn{Role: User})
		}
		block := contentBlock{Type: "text", Text: m.Text}
		if m.Role == ToolResult {
			block = contentBlock{Type: "tool_result", CallID: m.CallID, IsError: m.IsError, Content: textBlocks(m.Text, false)}
		}
		block.Cache = cacheControlIf(slices.Contains(points, i))
		turn := &turns[len(turns)-1]
		turn.Content = append(turn.Content, block)
	}
	return turns
}

func (p *messagesProtocol) assistantBlocks(m Message, applied workarounds) []contentBlock {
	var blocks []contentBlock
	for _, t := range p.decodeProviderData(m.Reasoning, applied).Thoughts {
		if t.Data != "" {
			blocks = append(blocks, contentBlock{Type: "redacted_thinking", Data: t.Data})
		} else {
			blocks = append(blocks, contentBlock{Type: "thinking", Thinking: &t.Thinking, Signature: &t.Signature})
		}
	}
	if m.Text != "" {
		blocks = append(blocks, contentBlock{Type: "text", Text: m.Text})
	}
	for _, call := range m.Calls {
		blocks = append(blocks, contentBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments)})
	}
	return blocks
}
