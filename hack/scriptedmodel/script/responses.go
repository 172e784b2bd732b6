package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// responsesProtocol is OpenAI's Responses API, without stored responses. Its errors are those of chat completions.
type responsesProtocol struct{ chatProtocol }

type responsesRequest struct {
	Model        string `json:"model"`
	Instructions string `json:"instructions"`
	Input        []struct {
		Type      string  `json:"type"`
		Role      string  `json:"role"`
		Content   content `json:"content"`
		Encrypted string  `json:"encrypted_content"`
		CallID    string  `json:"call_id"`
		Name      string  `json:"name"`
		Namespace string  `json:"namespace"`
		Arguments string  `json:"arguments"`
		Output    content `json:"output"`
	} `json:"input"`
	Tools             []responsesTool `json:"tools"`
	Store             *bool           `json:"store"`
	Temperature       *float64        `json:"temperature"`
	MaxOutputTokens   int64           `json:"max_output_tokens"`
	ParallelToolCalls *bool           `json:"parallel_tool_calls"`
	Stream            bool            `json:"stream"`
}

// responsesTool is a function, or a namespace of functions.
type responsesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Tools       []responsesTool `json:"tools"`
}

// encryptedReasoning is the reasoning item that starts each reply with calls.
const encryptedReasoning = "sealed"

func (responsesProtocol) parse(r *http.Request) (Request, error) {
	var body responsesRequest
	if err := decodeBody(r, &body); err != nil {
		return Request{}, err
	}
	if body.Store == nil || *body.Store {
		return Request{}, errors.New("store: it must be false, as this server keeps no response")
	}
	req := Request{
		Protocol: "responses", Model: body.Model, System: body.Instructions, Temperature: body.Temperature, MaxTokens: body.MaxOutputTokens,
		ParallelToolCalls: body.ParallelToolCalls == nil || *body.ParallelToolCalls, Stream: body.Stream, cacheable: true,
	}
	req.namespaces = map[string]string{}
	req.addTools("", body.Tools)
	for _, item := range body.Input {
		switch {
		case item.Type == "function_call_output":
			req.Messages = append(req.Messages, Message{Role: RoleTool, CallID: item.CallID, Text: item.Output.text()})
		case item.Type == "message" && item.Role == "developer":
			req.System += item.Content.text()
		case item.Type == "message" && item.Role == RoleUser:
			req.Messages = append(req.Messages, Message{Role: RoleUser, Text: item.Content.text()})
		case item.Type == "message" && item.Role == RoleAssistant:
			req.openTurn().Text += item.Content.text()
		case item.Type == "function_call":
			turn := req.openTurn()
			turn.Calls = append(turn.Calls, MadeCall{ID: item.CallID, Tool: joinName(item.Namespace, item.Name), Arguments: item.Arguments})
		case item.Type == "reasoning" && item.Encrypted == encryptedReasoning:
			req.openTurn().Reasoned = true
		default:
			return Request{}, fmt.Errorf("input: an item of the type %q is not valid", item.Type)
		}
	}
	return req, nil
}

func (r *Request) addTools(namespace string, tools []responsesTool) {
	for _, tool := range tools {
		if tool.Tools != nil {
			r.addTools(tool.Name, tool.Tools)
			continue
		}
		name := joinName(namespace, tool.Name)
		r.Tools, r.namespaces[name] = append(r.Tools, name), namespace
		r.toolBytes += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
}

func joinName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "__" + name
}

// openTurn returns the model's turn that the history ends in, and appends an empty turn if there is none.
func (r *Request) openTurn() *Message {
	if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != RoleAssistant {
		r.Messages = append(r.Messages, Message{Role: RoleAssistant})
	}
	return &r.Messages[len(r.Messages)-1]
}

func (responsesProtocol) body(req Request, a answer) object {
	body := object{
		"id": fmt.Sprintf("resp_%d", len(req.Messages)), "object": "response", "model": req.Model, "status": "completed",
		"output": outputItems(req, a),
		"usage": object{
			"input_tokens": a.usage.input, "output_tokens": a.usage.output, "total_tokens": a.usage.input + a.usage.output,
			"input_tokens_details": object{"cached_tokens": a.usage.cached},
		},
	}
	if a.truncated {
		body["status"], body["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return body
}

func (r responsesProtocol) stream(w eventWriter, req Request, a answer) {
	w.send(object{"type": "response.created", "response": object{"status": "in_progress", "output": []object{}}})
	for i, item := range outputItems(req, a) {
		w.send(object{"type": "response.output_item.added", "output_index": i, "item": object{"type": item["type"], "id": item["id"]}})
		w.send(object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	response := r.body(req, a)
	w.send(object{"type": fmt.Sprint("response.", response["status"]), "response": response})
}

func outputItems(req Request, a answer) []object {
	items := []object{}
	add := func(prefix string, item object) {
		item["id"] = fmt.Sprintf("%s_%d_%d", prefix, len(req.Messages), len(items))
		items = append(items, item)
	}
	if len(a.calls) > 0 {
		add("rs", object{"type": "reasoning", "summary": []object{}, "encrypted_content": encryptedReasoning})
	}
	if a.text != "" {
		add("msg", object{"type": "message", "role": RoleAssistant, "content": []object{{"type": "output_text", "text": a.text}}})
	}
	for _, call := range a.calls {
		item := object{"type": "function_call", "call_id": call.ID, "name": call.Tool, "arguments": call.Arguments}
		if namespace := req.namespaces[call.Tool]; namespace != "" {
			item["namespace"], item["name"] = namespace, strings.TrimPrefix(call.Tool, namespace+"__")
		}
		add("fc", item)
	}
	return items
}
