package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Servers refuse blank messages, so these stand in for them.
var placeholders = map[Role]string{User: "(empty)", Assistant: "(no reply)", ToolResult: "(no output)"}

const maxNameLength = 64

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// prepare returns a copy of the request that strict servers accept. What it makes of a message
// depends only on that message and those before it, so that servers can cache the prefix.
func (t target) prepare(req Request) (Request, error) {
	if len(req.Messages) == 0 {
		return Request{}, errors.New("the conversation has no messages")
	}
	req.Tools, req.Messages = slices.Clone(req.Tools), slices.Clone(req.Messages)
	for i, tool := range req.Tools {
		if len(tool.Parameters) > 0 && !isObject(string(tool.Parameters)) {
			return Request{}, fmt.Errorf("the parameters of the tool %s are not a JSON object", tool.Name)
		}
		req.Tools[i].Parameters = acceptableSchema(tool.Parameters, t.provider.Dialect)
	}
	ids := callIDs{used: map[string]bool{}}
	for i := range req.Messages {
		if err := t.prepareMessage(&req.Messages[i], &ids); err != nil {
			return Request{}, fmt.Errorf("message %d of the conversation: %w", i+1, err)
		}
	}
	req.Messages = t.takingTurns(req.Messages)
	return req, ids.allAnswered()
}

// takingTurns fills in a turn wherever a server would miss one: the model's turns must lie between
// others, and some servers let the user speak only after the model.
func (t target) takingTurns(messages []Message) []Message {
	goOn := Message{Role: User, Text: "Continue."}
	turns := make([]Message, 0, len(messages))
	last := Assistant
	for _, m := range messages {
		switch {
		case m.Role == Assistant && last == Assistant:
			turns = append(turns, goOn)
		case m.Role == User && last != Assistant && t.provider.StrictTurns:
			turns = append(turns, Message{Role: Assistant, Text: "Understood."})
		}
		turns, last = append(turns, m), m.Role
	}
	if last == Assistant {
		turns = append(turns, goOn)
	}
	return turns
}

func (t target) prepareMessage(m *Message, ids *callIDs) (err error) {
	if strings.TrimSpace(m.Text) == "" {
		m.Text = ""
		if len(m.Calls) == 0 {
			m.Text = placeholders[m.Role]
		}
	}
	switch m.Role {
	case User:
		err = ids.allAnswered()
	case ToolResult:
		m.CallID, err = ids.answer(m.CallID)
	case Assistant:
		err = ids.allAnswered()
		m.Calls = slices.Clone(m.Calls)
		for i, call := range m.Calls {
			m.Calls[i] = Call{
				ID:        ids.issue(call.ID, t.recall(call.Extra, 0).CallID),
				Name:      acceptableName(call.Name),
				Arguments: acceptableArguments(call.Arguments),
				Extra:     call.Extra,
			}
		}
	default:
		err = fmt.Errorf("the role %q is unknown", m.Role)
	}
	return err
}

// acceptableName mends the name of a tool that the model made up.
func acceptableName(name string) string {
	name = notInName.ReplaceAllString(cmp.Or(name, "unnamed"), "_")
	return name[:min(len(name), maxNameLength)]
}

// acceptableArguments drops broken arguments, which servers would parse and refuse ever after.
func acceptableArguments(arguments string) string {
	if !isObject(arguments) {
		return "{}"
	}
	return mendSurrogates(strings.ToValidUTF8(arguments, "\ufffd"))
}

// escapes matches a surrogate pair, half of one, or any other escape, so as to stay in step with them.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// mendSurrogates replaces halves of surrogate pairs, which Go takes for JSON and servers do not.
func mendSurrogates(arguments string) string {
	if !strings.Contains(arguments, `\ud`) && !strings.Contains(arguments, `\uD`) {
		return arguments
	}
	const replacement = `\ufffd`
	return escapes.ReplaceAllStringFunc(arguments, func(escape string) string {
		if len(escape) == len(replacement) {
			return replacement
		}
		return escape
	})
}

func isObject(text string) bool {
	return json.Valid([]byte(text)) && gjson.Parse(text).IsObject()
}
