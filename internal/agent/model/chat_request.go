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

// chatTool is a tool's definition, or a call of a tool.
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

// skipSignature is the signature that Google documents for calls that another model made.
const skipSignature = "skip_thought_signature_validator"

func (p *chatProtocol) body(req Request, applied workarounds) any {
	body := chatRequest{
		Model: p.wireName(), Stream: true, Temperature: p.Temperature, effortFields: p.effort(p.limit, applied),
		Tools: chatTools(req.Tools), Messages: p.messages(req, applied),
	}
	if !p.provider.NoStreamOptions && !applied.has(noStreamOptions) {
		body.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	if p.provider.MaxCompletionTokens != applied.has(otherLimitName) {
		body.MaxCompletionTokens = p.limit
	} else {
		body.MaxTokens = p.limit
	}
	if len(req.Tools) > 0 && !p.provider.NoParallelFlag && !applied.has(noParallelFlag) {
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

func (p *chatProtocol) messages(req Request, applied workarounds) []chatMessage {
	messages := make([]chatMessage, 0, len(req.Messages)+1)
	if strings.TrimSpace(req.System) != "" {
		messages = append(messages, chatMessage{Role: "system", Content: p.content(req.System, true)})
	}
	points := cacheBreakpoints(req.Messages)
	for i, m := range req.Messages {
		if m.Role == Assistant {
			messages = append(messages, p.assistantMessage(m, applied))
			continue
		}
		messages = append(messages, chatMessage{Role: m.Role, CallID: m.CallID, Content: p.content(m.Text, slices.Contains(points, i))})
	}
	return messages
}

// content returns a message's text. A model that needs cache breakpoints always gets text blocks, so that consecutive
// requests differ only in where the breakpoints are.
func (p *chatProtocol) content(text string, marked bool) any {
	if p.modelContains(p.provider.CacheMarksFor) {
		return textBlocks(text, marked)
	}
	return text
}

func (p *chatProtocol) modelContains(family string) bool {
	return family != "" && strings.Contains(p.model, family)
}

func (p *chatProtocol) assistantMessage(m Message, applied workarounds) chatMessage {
	message := chatMessage{Role: Assistant, reasoningFields: p.decodeProviderData(m.Reasoning, applied).Fields}
	if m.Text != "" {
		message.Content = m.Text
	}
	if thought := message.ReasoningContent; p.provider.NeedsReasoning && (thought == nil || *thought == "") {
		message.ReasoningContent = new(" ")
	}
	if len(m.Calls) > 0 && message.Details == nil && p.modelContains(p.provider.SignedDetailsFor) {
		message.Details = []map[string]any{{"type": "reasoning.encrypted", "format": "google-gemini-v1", "id": m.Calls[0].ID, "index": 0, "data": skipSignature}}
	}
	for i, call := range m.Calls {
		extra := p.decodeProviderData(call.Extra, applied).Fields.Extra
		if p.provider.NeedsSignatures && i == 0 && extra == nil {
			extra = json.RawMessage(`{"google":{"thought_signature":"` + skipSignature + `"}}`)
		}
		function := chatFunction{Name: call.Name, Arguments: call.Arguments}
		message.Calls = append(message.Calls, chatTool{ID: call.ID, Type: "function", Function: function, Extra: extra})
	}
	return message
}
