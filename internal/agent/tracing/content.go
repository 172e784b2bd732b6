package tracing

import (
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxContent limits the bytes of an attribute that holds content, and maxLabel of one that holds a name or a cause.
const maxContent, maxLabel = 16 << 10, 1 << 10

// message and part follow the conventions' JSON Schemas for input and output messages.
type message struct {
	Role         model.Role `json:"role"`
	Parts        []part     `json:"parts"`
	FinishReason string     `json:"finish_reason,omitempty"`
}

type part map[string]any

func textPart(content string, limit int) part {
	return part{"type": "text", "content": truncate(content, limit)}
}

// requestContent returns only the messages since the model's last turn. Earlier spans hold the earlier messages.
func requestContent(request model.Request) []attribute.KeyValue {
	first := len(request.Messages)
	for first > 0 && request.Messages[first-1].Role != model.Assistant {
		first--
	}
	messages, limit := []message{}, maxContent/max(1, len(request.Messages)-first)
	for _, m := range request.Messages[first:] {
		p := textPart(m.Text, limit)
		if m.Role == model.ToolResult {
			p = part{"type": "tool_call_response", "id": m.CallID, "response": truncate(m.Text, limit)}
		}
		messages = append(messages, message{Role: m.Role, Parts: []part{p}})
	}
	all := []attribute.KeyValue{semconv.GenAIInputMessagesKey.String(encode(messages))}
	if request.System != "" {
		all = append(all, semconv.GenAISystemInstructionsKey.String(encode([]part{textPart(request.System, maxContent)})))
	}
	return all
}

// replyContent omits the ids of calls, because the agent replaces the provider's ids with its own.
func replyContent(reply model.Reply) attribute.KeyValue {
	parts, limit := []part{}, maxContent/(1+len(reply.Calls))
	if reply.Text != "" {
		parts = append(parts, textPart(reply.Text, limit))
	}
	for _, c := range reply.Calls {
		var arguments any = truncate(c.Arguments, limit)
		if whole := json.RawMessage(c.Arguments); arguments == c.Arguments && json.Valid(whole) {
			arguments = whole
		}
		parts = append(parts, part{"type": "tool_call", "name": truncate(c.Name, maxLabel), "arguments": arguments})
	}
	return semconv.GenAIOutputMessagesKey.String(encode([]message{{Role: model.Assistant, Parts: parts, FinishReason: finishReason(reply)}}))
}

func runContent(spec *v1alpha1.AgentRunSpec, finish gatewayrpc.Finish) []attribute.KeyValue {
	all := requestContent(model.Request{System: spec.Instructions, Messages: []model.Message{{Role: model.User, Text: spec.Prompt}}})
	if finish.Output != "" {
		all = append(all, replyContent(model.Reply{Text: finish.Output}))
	}
	return all
}

// truncate cuts s to limit and makes it valid UTF-8, because one invalid string makes protobuf reject a whole batch.
func truncate(s string, limit int) string { return strings.ToValidUTF8(text.Cut(s, limit), "\uFFFD") }

func encode(value any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings and valid JSON always encode
	return strings.TrimSpace(encoded.String())
}
