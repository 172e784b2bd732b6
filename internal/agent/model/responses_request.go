package model

import (
	"encoding/json"
	"strings"
)

// responsesProtocol speaks OpenAI's Responses API. It tells the server to store nothing, so each request holds the whole
// conversation, including the model's encrypted reasoning.
type responsesProtocol struct {
	target
	limit int64
}

type responsesRequest struct {
	Model             string   `json:"model"`
	Stream            bool     `json:"stream"`
	Store             bool     `json:"store"`
	Include           []string `json:"include,omitempty"`
	Temperature       *float64 `json:"temperature,omitempty"`
	MaxOutputTokens   int64    `json:"max_output_tokens,omitempty"`
	ParallelToolCalls *bool    `json:"parallel_tool_calls,omitempty"`
	effortFields
	Tools        []responsesTool `json:"tools,omitempty"`
	Instructions string          `json:"instructions,omitempty"`
	Input        []item          `json:"input"`
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is always sent, and false. The server would otherwise make every optional argument required.
	Strict bool `json:"strict"`
}

// The types of item.
const (
	messageItem   = "message"
	reasoningItem = "reasoning"
	callItem      = "function_call"
	resultItem    = "function_call_output"
)

// item is a part of a conversation. It has a group of fields for each type.
type item struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`

	Role   Role   `json:"role,omitempty"`
	Phase  string `json:"phase,omitempty"`
	Status string `json:"status,omitempty"`
	// Content is a string or a list of outputText in a message item. A reasoning item has the server's content unchanged.
	Content any `json:"content,omitempty"`

	Summary   json.RawMessage `json:"summary,omitempty"`
	Encrypted string          `json:"encrypted_content,omitempty"`

	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
}

type outputText struct {
	Type        string `json:"type"`
	Text        string `json:"text"`
	Annotations []any  `json:"annotations"`
}

func (p *responsesProtocol) body(req Request, applied workarounds) any {
	body := responsesRequest{
		Model: p.model, Stream: true, Temperature: p.Temperature, MaxOutputTokens: p.limit,
		effortFields: p.effort(p.limit, applied), Instructions: strings.TrimSpace(req.System),
	}
	if !applied.has(noInclude) {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if len(req.Tools) > 0 && !applied.has(noParallelFlag) {
		body.ParallelToolCalls = &p.ParallelToolCalls
	}
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters})
	}
	for _, m := range req.Messages {
		switch m.Role {
		case Assistant:
			body.Input = append(body.Input, turnItems(m, p.decodeProviderData(m.Reasoning, applied).Items)...)
		case ToolResult:
			body.Input = append(body.Input, item{Type: resultItem, CallID: m.CallID, Output: m.Text})
		default:
			body.Input = append(body.Input, item{Type: messageItem, Role: User, Content: m.Text})
		}
	}
	return body
}

// turnItems puts a turn's text and calls back into its stored outline. The server rejects a reasoning item unless the item
// that originally followed it, with the same id, follows it again.
func turnItems(m Message, outline []item) []item {
	text, calls := m.Text, m.Calls
	var items []item
	for _, it := range outline {
		own, hasOwn := it.Content.(string)
		switch {
		case it.Type == messageItem && hasOwn:
			items, text = append(items, it.withText(own)), ""
		case it.Type == reasoningItem:
			items = append(items, it)
		case it.Type == messageItem && text != "":
			items, text = append(items, it.withText(text)), ""
		case it.Type == callItem && len(calls) > 0:
			items, calls = append(items, it.withCall(calls[0])), calls[1:]
		}
	}
	if text != "" {
		items = append(items, item{Type: messageItem}.withText(text))
	}
	for _, call := range calls {
		items = append(items, item{Type: callItem}.withCall(call))
	}
	return items
}

func (it item) withText(text string) item {
	it.Role, it.Content = Assistant, text
	if it.ID != "" { // A message with an id must have the form of an output message.
		it.Status, it.Content = "completed", []outputText{{Type: "output_text", Text: text, Annotations: []any{}}}
	}
	return it
}

func (it item) withCall(call Call) item {
	it.CallID, it.Name, it.Arguments = call.ID, call.Name, call.Arguments
	return it
}
