package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

const mcpVersion = "2025-11-25"

// mcpClient speaks MCP over streamable HTTP.
type mcpClient struct {
	name, url string
	// session is the server's, if it gave one.
	session string
	lastID  atomic.Int64
}

func (m *mcpClient) prefix() string { return "mcp__" + m.name + "__" }

// post sends a message, and returns the messages that answer it.
func (m *mcpClient) post(body object) ([]string, error) {
	body["jsonrpc"] = "2.0"
	req, err := http.NewRequest(http.MethodPost, m.url, strings.NewReader(encode(body)))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {mcpVersion},
	}
	if m.session != "" {
		req.Header.Set("Mcp-Session-Id", m.session)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if body["method"] == "initialize" {
		m.session = resp.Header.Get("Mcp-Session-Id")
	}
	text, err := readBody(resp)
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return eventData(text), err
	}
	return []string{text}, err
}

func (m *mcpClient) request(method string, params object, result any) error {
	id := m.lastID.Add(1)
	answers, err := m.post(object{"id": id, "method": method, "params": params})
	if err != nil {
		return err
	}
	for _, text := range answers {
		var answer struct {
			ID     int64
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		switch err := json.Unmarshal([]byte(text), &answer); {
		case err != nil:
			return err
		case answer.ID != id: // progress
		case answer.Error != nil:
			return errors.New(answer.Error.Message)
		default:
			return json.Unmarshal(answer.Result, result)
		}
	}
	return fmt.Errorf("the server did not answer %s", method)
}

// listTools connects, and returns the server's tools as the messages API declares them.
func (m *mcpClient) listTools() (tools []object, err error) {
	hello := object{"protocolVersion": mcpVersion, "capabilities": object{}, "clientInfo": object{"name": "stand-in", "version": version}}
	if err := m.request("initialize", hello, &object{}); err != nil {
		return nil, err
	}
	if _, err := m.post(object{"method": "notifications/initialized"}); err != nil {
		return nil, err
	}
	var list struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
		}
	}
	err = m.request("tools/list", object{}, &list)
	for _, tool := range list.Tools {
		tools = append(tools, object{"name": m.prefix() + tool.Name, "description": tool.Description, "input_schema": tool.InputSchema})
	}
	return tools, err
}

// call makes one of the model's calls. A result that the server marks as an error is returned as one.
func (m *mcpClient) call(call block) (string, error) {
	name, ours := strings.CutPrefix(call.Name, m.prefix())
	if !ours {
		return "", fmt.Errorf("no such tool available: %s", call.Name)
	}
	params := object{"name": name, "arguments": call.Input}
	if call.ID != "" {
		params["_meta"] = object{"claudecode/toolUseId": call.ID, "progressToken": call.ID}
	}
	var result struct {
		Content []block
		IsError bool
	}
	if err := m.request("tools/call", params, &result); err != nil {
		return "", err
	}
	text := message{Content: result.Content}.text()
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}
