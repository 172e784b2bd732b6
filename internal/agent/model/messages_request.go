package model

import (
	"encoding/json"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// These are the version of the API that this package writes and reads, and Vertex's name for it. From the
// version 2026-10-21 on, any request with a temperature is refused.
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
	Cache       *cacheMark      `json:"cache_control,omitempty"`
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

	Cache *cacheMark `json:"cache_control,omitempty"`
}

func (p *messagesProtocol) body(req Request, made concessions) any {
	body := messagesRequest{
		Model: p.model, Stream: true, MaxTokens: p.limit, Temperature: p.Temperature, effortFields: p.effort(p.limit, made),
		Messages: p.turns(req.Messages, made),
	}
	if p.provider.Name == provider.Vertex { // the address names the model
		body.Model, body.Version = "", vertexVersion
	}
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, messagesTool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters})
	}
	if len(req.Tools) > 0 && !p.ParallelToolCalls {
		body.ToolChoice = json.RawMessage(`{"type":"auto","disable_parallel_tool_use":true}`)
	}
	// The server reads the tools and then the instructions, so one mark covers both.
	if strings.TrimSpace(req.System) != "" {
		body.System = textBlocks(req.System, true)
	} else if len(body.Tools) > 0 {
		body.Tools[len(body.Tools)-1].Cache = markIf(true)
	}
	return body
}

// turns joins what comes between the model's turns, because all results of one must share a message.
func (p *messagesProtocol) turns(messages []Message, made concessions) []messagesTurn {
	var turns []messagesTurn
	points := cachePoints(messages)
	for i, m := range messages {
		if m.Role == Assistant {
			turns = append(turns, messagesTurn{Role: Assistant, Content: p.assistantBlocks(m, made)})
			continue
		}
		if i == 0 || messages[i-1].Role == Assistant {
			turns = append(turns, messagesTurn{Role: User})
		}
		block := contentBlock{Type: "text", Text: m.Text}
		if m.Role == ToolResult {
			block = contentBlock{Type: "tool_result", CallID: m.CallID, IsError: m.IsError, Content: textBlocks(m.Text, false)}
		}
		block.Cache = markIf(slices.Contains(points, i))
		turn := &turns[len(turns)-1]
		turn.Content = append(turn.Content, block)
	}
	return turns
}

func (p *messagesProtocol) assistantBlocks(m Message, made concessions) []contentBlock {
	var blocks []contentBlock
	for _, t := range p.recall(m.Reasoning, made).Thoughts {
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
