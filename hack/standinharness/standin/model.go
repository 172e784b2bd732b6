package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// client ignores the proxy variables, and has no timeout, as a call may wait for a person.
var client = &http.Client{Transport: &http.Transport{}}

const messagesRoute = "/v1/messages?beta=true"

// modelClient speaks the messages API.
type modelClient struct {
	url, key, name, system string
	tools                  []object
}

func (m modelClient) body(messages []message) object {
	return object{
		"model": m.name, "max_tokens": 4096, "stream": true, "system": m.system,
		"messages": messages, "tools": append([]object{}, m.tools...),
	}
}

func (m modelClient) request(method, route string, body object) (*http.Request, error) {
	req, err := http.NewRequest(method, m.url+route, strings.NewReader(encode(body)))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {m.key}}
	return req, nil
}

// send returns the body of a reply. The error for a refusal starts with its status.
func (m modelClient) send(method, route string, body object) (string, error) {
	req, err := m.request(method, route, body)
	if err != nil {
		return "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	return readBody(resp)
}

func readBody(resp *http.Response) (string, error) {
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		return "", fmt.Errorf("status %d: %s", resp.StatusCode, body)
	}
	return string(body), err
}

// eventData returns the data of each server-sent event.
func eventData(stream string) (all []string) {
	for line := range strings.Lines(stream) {
		if data, found := strings.CutPrefix(line, "data:"); found {
			all = append(all, data)
		}
	}
	return all
}

func (m modelClient) ask(messages []message) (message, error) {
	stream, err := m.send(http.MethodPost, messagesRoute, m.body(messages))
	if err != nil {
		return message{}, fmt.Errorf("API Error: %w", err)
	}
	reply, current, input := message{Role: roleAssistant}, block{}, ""
	for _, data := range eventData(stream) {
		var event struct {
			Type  string
			Block block `json:"content_block"`
			Delta struct {
				Text string
				JSON string `json:"partial_json"`
			}
		}
		if err := json.Unmarshal([]byte(data), &event); err != nil {
			return message{}, fmt.Errorf("API Error: %w", err)
		}
		switch event.Type {
		case "content_block_start":
			current, input = event.Block, ""
		case "content_block_delta":
			current.Text, input = current.Text+event.Delta.Text, input+event.Delta.JSON
		case "content_block_stop":
			if json.Valid([]byte(input)) {
				current.Input = json.RawMessage(input)
			}
			reply.Content = append(reply.Content, current)
		case "error":
			return message{}, fmt.Errorf("API Error: %s", data)
		case "message_stop":
			return reply, nil
		}
	}
	return message{}, errors.New("API Error: the reply broke off")
}
