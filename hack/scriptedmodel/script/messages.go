package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const maxCacheMarks = 4

// resumeFiller is a turn that Claude Code makes up when it resumes a session that ended in a call. No script played it.
const resumeFiller = "No response requested."

// messagesProtocol is Anthropic messages.
type messagesProtocol struct{}

type messagesRequest struct {
	Model    string  `json:"model"`
	System   content `json:"system"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name         string          `json:"name"`
		Description  string          `json:"description"`
		InputSchema  json.RawMessage `json:"input_schema"`
		CacheControl *struct{}       `json:"cache_control"`
	} `json:"tools"`
	ToolChoice struct {
		DisableParallelToolUse bool `json:"disable_parallel_tool_use"`
	} `json:"tool_choice"`
	Temperature *float64 `json:"temperature"`
	MaxTokens   int64    `json:"max_tokens"`
	Stream      bool     `json:"stream"`
}

func (messagesProtocol) parse(r *http.Request) (Request, error) {
	var body messagesRequest
	if err := decodeBody(r, &body); err != nil {
		return Request{}, err
	}
	marks := body.cacheMarks()
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return Request{}, errors.New("anthropic-version: the header is required")
	case body.MaxTokens < 1:
		return Request{}, errors.New("max_tokens: a positive number is required")
	case marks > maxCacheMarks:
		return Request{}, fmt.Errorf("cache_control: at most %d blocks may have it", maxCacheMarks)
	}
	req := Request{
		Protocol: "messages", Model: body.Model, System: body.System.text(), Temperature: body.Temperature,
		MaxTokens: body.MaxTokens, ParallelToolCalls: !body.ToolChoice.DisableParallelToolUse,
		Stream: body.Stream, cacheable: marks > 0,
	}
	for _, tool := range body.Tools {
		if len(tool.InputSchema) == 0 {
			return Request{}, fmt.Errorf("tools: %s has no input_schema", tool.Name)
		}
		req.Tools = append(req.Tools, tool.Name)
		req.toolBytes += len(tool.Name) + len(tool.Description) + len(tool.InputSchema)
	}
	for i, m := range body.Messages {
		if m.Role == "system" {
			req.System += m.Content.text()
			continue
		}
		if m.Role == RoleAssistant && m.Content.text() == resumeFiller {
			continue
		}
		messages, err := toMessages(m.Role, m.Content)
		if err != nil {
			return Request{}, fmt.Errorf("messages.%d: %w", i, err)
		}
		req.Messages = append(req.Messages, messages...)
	}
	return req, nil
}

func (r messagesRequest) cacheMarks() (marks int) {
	blocks := slices.Clone(r.System)
	for _, m := range r.Messages {
		blocks = append(blocks, m.Content...)
	}
	for _, tool := range r.Tools {
		blocks = append(blocks, block{CacheControl: tool.CacheControl})
	}
	for _, b := range blocks {
		if b.CacheControl != nil {
			marks++
		}
	}
	return marks
}

// toMessages splits a user's message into its results and texts, which chat completions has as separate messages.
func toMessages(role string, blocks content) ([]Message, error) {
	blank := func(b block) bool { return b.Type == "text" && strings.TrimSpace(b.Text) == "" }
	if len(blocks) == 0 || slices.ContainsFunc(blocks, blank) {
		return nil, errors.New("the content and its text blocks must not be blank")
	}
	if role == RoleAssistant {
		message := Message{Role: role, Text: blocks.text()}
		for _, b := range blocks {
			if b.Type == "tool_use" {
				message.Calls = append(message.Calls, MadeCall{ID: b.ID, Tool: b.Name, Arguments: string(b.Input)})
			}
		}
		return []Message{message}, nil
	}
	if role != RoleUser {
		return nil, fmt.Errorf("the role %q is unknown", role)
	}
	var messages []Message
	for _, b := range blocks {
		switch {
		case b.Type != "tool_result":
			messages = append(messages, Message{Role: RoleUser, Text: b.Text})
		case slices.ContainsFunc(b.Content, blank) || (b.IsError && len(b.Content) == 0):
			return nil, errors.New("the content of a tool_result must not be blank")
		default:
			messages = append(messages, Message{Role: RoleTool, Text: b.Content.text(), CallID: b.ToolUseID, IsError: b.IsError})
		}
	}
	return messages, nil
}

func (messagesProtocol) body(req Request, a answer) object {
	blocks := []object{}
	if a.text != "" {
		blocks = append(blocks, object{"type": "text", "text": a.text})
	}
	for _, call := range a.calls {
		// Only a stream can carry broken arguments in this protocol.
		input := "{}"
		if json.Valid([]byte(call.Arguments)) {
			input = call.Arguments
		}
		blocks = append(blocks, toolUse(call, input))
	}
	return messageEnvelope(req, blocks, stopReason(a), a.usage)
}

func (messagesProtocol) stream(w eventWriter, req Request, a answer) {
	atStart := usage{input: a.usage.input, cached: a.usage.cached, output: 1}
	w.send(object{"type": "message_start", "message": messageEnvelope(req, []object{}, nil, atStart)})
	w.send(object{"type": "ping"})
	index := 0
	sendBlock := func(start object, kind, field, text string) {
		w.send(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, piece := range pieces(text) {
			w.send(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: piece}})
		}
		w.send(object{"type": "content_block_stop", "index": index})
		index++
	}
	if a.text != "" {
		sendBlock(object{"type": "text", "text": ""}, "text_delta", "text", a.text)
	}
	for _, call := range a.calls {
		sendBlock(toolUse(call, "{}"), "input_json_delta", "partial_json", call.Arguments)
	}
	w.send(object{"type": "message_delta", "delta": object{"stop_reason": stopReason(a)}, "usage": object{"output_tokens": a.usage.output}})
	w.send(object{"type": "message_stop"})
}

func messageEnvelope(req Request, blocks []object, stop any, u usage) object {
	return object{
		"id": fmt.Sprintf("msg_%d", len(req.Messages)), "type": "message", "role": RoleAssistant, "model": req.Model,
		"content": blocks, "stop_reason": stop,
		"usage": object{"input_tokens": u.input - u.cached, "cache_read_input_tokens": u.cached, "output_tokens": u.output},
	}
}

func toolUse(call MadeCall, input string) object {
	return object{"type": "tool_use", "id": call.ID, "name": call.Tool, "input": json.RawMessage(input)}
}

func stopReason(a answer) string {
	return map[string]string{"length": "max_tokens", "tool_calls": "tool_use", "stop": "end_turn"}[finishReason(a)]
}

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
}

func (messagesProtocol) errorBody(status int, code, message string) object {
	detail := object{"type": cmp.Or(errorTypes[status], "api_error"), "message": message}
	if code != "" {
		detail["details"] = object{"error_code": code}
	}
	return object{"type": "error", "error": detail}
}

func (messagesProtocol) wrongKey(string) string { return "invalid x-api-key" }

func (messagesProtocol) tooLong(tokens, window int) *Failure {
	return &Failure{Status: http.StatusBadRequest, Message: fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window)}
}
