package model

import (
	"encoding/json"
	"slices"
	"strings"
)

// chatProtocol speaks OpenAI chat completions.
type chatProtocol struct {
	target
	limit int64
}

type chatRequest struct {
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	MaxTokens           int64           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64           `json:"max_completion_tokens,omitempty"`
	effortFields
	ParallelToolCalls *bool         `json:"parallel_tool_calls,omitempty"`
	Tools             []chatTool    `json:"tools,omitempty"`
	Messages          []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role   Role   `json:"role"`
	CallID string `json:"tool_call_id,omitempty"`
	// Content is a string, or a list of textBlock.
	Content any `json:"content,omitempty"`
	reasoningFields
	Calls []chatTool `json:"tool_calls,omitempty"`
}

// chatTool is a tool, or a call of one.
type chatTool struct {
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
	Extra    any          `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

// unsigned is the signature that Google documents for calls that another model made.
const unsigned = "skip_thought_signature_validator"

func (p *chatProtocol) body(req Request, made concessions) any {
	body := chatRequest{
		Model: p.wireName(), Stream: true, Temperature: p.Temperature, effortFields: p.effort(p.limit, made),
		Tools: chatTools(req.Tools), Messages: p.messages(req, made),
	}
	if !p.provider.NoStreamOptions && !made.has(noStreamOptions) {
		body.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	if p.provider.MaxCompletionTokens != made.has(otherLimitName) {
		body.MaxCompletionTokens = p.limit
	} else {
		body.MaxTokens = p.limit
	}
	if len(req.Tools) > 0 && !p.provider.NoParallelFlag && !made.has(noParallelFlag) {
		body.ParallelToolCalls = &p.ParallelToolCalls
	}
	return body
}

func chatTools(tools []Tool) (wire []chatTool) {
	for _, tool := range tools {
		function := chatFunction{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters}
		wire = append(wire, chatTool{Type: "function", Function: function})
	}
	return wire
}

func (p *chatProtocol) messages(req Request, made concessions) []chatMessage {
	messages := make([]chatMessage, 0, len(req.Messages)+1)
	if strings.TrimSpace(req.System) != "" {
		messages = append(messages, chatMessage{Role: "system", Content: p.content(req.System, true)})
	}
	points := cachePoints(req.Messages)
	for i, m := range req.Messages {
		if m.Role == Assistant {
			messages = append(messages, p.assistantMessage(m, made))
			continue
		}
		messages = append(messages, chatMessage{Role: m.Role, CallID: m.CallID, Content: p.content(m.Text, slices.Contains(points, i))})
	}
	return messages
}

// content is in blocks, marked or not, for a model that needs marks, so that only the marks move.
func (p *chatProtocol) content(text string, marked bool) any {
	if p.isOf(p.provider.CacheMarksFor) {
		return textBlocks(text, marked)
	}
	return text
}

func (p *chatProtocol) isOf(family string) bool {
	return family != "" && strings.Contains(p.model, family)
}

func (p *chatProtocol) assistantMessage(m Message, made concessions) chatMessage {
	message := chatMessage{Role: Assistant, reasoningFields: p.recall(m.Reasoning, made).Fields}
	if m.Text != "" {
		message.Content = m.Text
	}
	if thought := message.ReasoningContent; p.provider.NeedsReasoning && (thought == nil || *thought == "") {
		message.ReasoningContent = new(" ")
	}
	if len(m.Calls) > 0 && message.Details == nil && p.isOf(p.provider.SignedDetailsFor) {
		message.Details = []map[string]any{{"type": "reasoning.encrypted", "format": "google-gemini-v1", "id": m.Calls[0].ID, "index": 0, "data": unsigned}}
	}
	for i, call := range m.Calls {
		extra := p.recall(call.Extra, made).Fields.Extra
		if p.provider.NeedsSignatures && i == 0 && extra == nil {
			extra = json.RawMessage(`{"google":{"thought_signature":"` + unsigned + `"}}`)
		}
		function := chatFunction{Name: call.Name, Arguments: call.Arguments}
		message.Calls = append(message.Calls, chatTool{ID: call.ID, Type: "function", Function: function, Extra: extra})
	}
	return message
}
