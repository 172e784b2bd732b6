package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// chatProtocol is OpenAI chat completions.
type chatProtocol struct{}

type chatRequest struct {
	Model    string        `json:"model"`
	Messages []chatMessage `json:"messages"`
	Tools    []struct {
		Function struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
	Temperature         *float64 `json:"temperature"`
	MaxTokens           int64    `json:"max_tokens"`
	MaxCompletionTokens int64    `json:"max_completion_tokens"`
	ParallelToolCalls   *bool    `json:"parallel_tool_calls"`
	Stream              bool     `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chatMessage struct {
	Role       string  `json:"role"`
	Content    content `json:"content"`
	ToolCallID string  `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func (chatProtocol) parse(r *http.Request) (Request, error) {
	var body chatRequest
	if err := decodeBody(r, &body); err != nil {
		return Request{}, err
	}
	if body.ParallelToolCalls != nil && len(body.Tools) == 0 {
		return Request{}, errors.New("parallel_tool_calls: it is allowed only with tools")
	}
	req := Request{
		Protocol: "chat-completions", Model: body.Model, Temperature: body.Temperature,
		MaxTokens:         cmp.Or(body.MaxCompletionTokens, body.MaxTokens),
		ParallelToolCalls: body.ParallelToolCalls == nil || *body.ParallelToolCalls,
		Stream:            body.Stream, wantsUsage: body.StreamOptions.IncludeUsage, cacheable: true,
	}
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
		req.toolBytes += len(tool.Function.Name) + len(tool.Function.Description) + len(tool.Function.Parameters)
	}
	for _, m := range body.Messages {
		switch m.Role {
		case "system", "developer":
			req.System += m.Content.text()
		case RoleUser, RoleAssistant, RoleTool:
			req.Messages = append(req.Messages, m.toMessage())
		default:
			return Request{}, fmt.Errorf("messages: the role %q is unknown", m.Role)
		}
	}
	return req, nil
}

func (m chatMessage) toMessage() Message {
	message := Message{Role: m.Role, Text: m.Content.text(), CallID: m.ToolCallID}
	for _, call := range m.ToolCalls {
		message.Calls = append(message.Calls, MadeCall{ID: call.ID, Tool: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return message
}

func (chatProtocol) body(req Request, a answer) object {
	message := object{"role": RoleAssistant, "content": a.text}
	var calls []object
	for i, call := range a.calls {
		calls = append(calls, chatCall(i, call, call.Arguments))
		message["tool_calls"] = calls
	}
	body := chatEnvelope(req, "chat.completion", object{"index": 0, "message": message, "finish_reason": finishReason(a)})
	body["usage"] = chatUsage(a.usage)
	return body
}

func (chatProtocol) stream(w eventWriter, req Request, a answer) {
	const kind = "chat.completion.chunk"
	send := func(delta object, finish any) {
		w.send(chatEnvelope(req, kind, object{"index": 0, "delta": delta, "finish_reason": finish}))
	}
	send(object{"role": RoleAssistant, "content": ""}, nil)
	for _, piece := range pieces(a.text) {
		send(object{"content": piece}, nil)
	}
	for i, call := range a.calls {
		send(object{"tool_calls": []object{chatCall(i, call, "")}}, nil)
		for _, piece := range pieces(call.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	send(object{}, finishReason(a))
	if req.wantsUsage {
		last := chatEnvelope(req, kind)
		last["usage"] = chatUsage(a.usage)
		w.send(last)
	}
	_, _ = io.WriteString(w.w, "data: [DONE]\n\n")
}

func chatEnvelope(req Request, kind string, choices ...object) object {
	return object{
		"id": fmt.Sprintf("chatcmpl-%d", len(req.Messages)), "object": kind, "created": time.Now().Unix(),
		"model": req.Model, "choices": append([]object{}, choices...),
	}
}

func chatCall(index int, call MadeCall, arguments string) object {
	return object{"index": index, "id": call.ID, "type": "function", "function": object{"name": call.Tool, "arguments": arguments}}
}

func chatUsage(u usage) object {
	return object{
		"prompt_tokens": u.input, "completion_tokens": u.output, "total_tokens": u.input + u.output,
		"prompt_tokens_details": object{"cached_tokens": u.cached},
	}
}

func finishReason(a answer) string {
	switch {
	case a.truncated:
		return "length"
	case len(a.calls) > 0:
		return "tool_calls"
	default:
		return "stop"
	}
}

func (chatProtocol) errorBody(status int, code, message string) object {
	kind := "invalid_request_error"
	if status == http.StatusTooManyRequests {
		kind = "rate_limit_error"
	} else if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": message, "type": kind, "code": code}}
}

// wrongKey repeats the key in full, as careless servers do, so that a test sees it if a client leaks it.
func (chatProtocol) wrongKey(key string) string {
	if strings.TrimSpace(key) == "" {
		return "No API key was provided."
	}
	return "Incorrect API key provided: " + key + "."
}

func (chatProtocol) tooLong(tokens, window int) *Failure {
	return &Failure{Status: http.StatusBadRequest, Code: "context_length_exceeded",
		Message: fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d tokens.", window, tokens)}
}
