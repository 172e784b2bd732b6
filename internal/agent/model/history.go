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

// placeholders replace blank messages, which servers reject.
var placeholders = map[Role]string{User: "(empty)", Assistant: "(no reply)", ToolResult: "(no output)"}

const maxNameLength = 64

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// prepare returns a copy of the request that strict servers accept. Each prepared message depends only on the messages up to
// it, so that servers can cache the prefix.
func (t target) prepare(req Request) (Request, error) {
	if len(req.Messages) == 0 {
		return Request{}, errors.New("the conversation has no messages")
	}
	req.Tools, req.Messages = slices.Clone(req.Tools), slices.Clone(req.Messages)
	for i, tool := range req.Tools {
		if len(tool.Parameters) > 0 && !isObject(string(tool.Parameters)) {
			return Request{}, fmt.Errorf("the parameters of the tool %s are not a JSON object", tool.Name)
		}
		req.Tools[i].Parameters = sanitizeSchema(tool.Parameters, t.provider.Dialect)
	}
	ids := callIDs{used: map[string]bool{}}
	for i := range req.Messages {
		if err := t.prepareMessage(&req.Messages[i], &ids); err != nil {
			return Request{}, fmt.Errorf("message %d of the conversation: %w", i+1, err)
		}
	}
	req.Messages = t.alternateTurns(req.Messages)
	return req, ids.allAnswered()
}

// alternateTurns inserts filler messages where servers would reject the order of roles. An assistant message must not be
// first, be last or follow another. With StrictTurns, a user message must follow an assistant message.
func (t target) alternateTurns(messages []Message) []Message {
	continuePrompt := Message{Role: User, Text: "Continue."}
	turns := make([]Message, 0, len(messages))
	last := Assistant
	for _, m := range messages {
		switch {
		case m.Role == Assistant && last == Assistant:
			turns = append(turns, continuePrompt)
		case m.Role == User && last != Assistant && t.provider.StrictTurns:
			turns = append(turns, Message{Role: Assistant, Text: "Understood."})
		}
		turns, last = append(turns, m), m.Role
	}
	if last == Assistant {
		turns = append(turns, continuePrompt)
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
				ID:        ids.issue(call.ID, t.decodeProviderData(call.Extra, 0).CallID),
				Name:      sanitizeName(call.Name),
				Arguments: sanitizeArguments(call.Arguments),
				Extra:     call.Extra,
			}
		}
	default:
		err = fmt.Errorf("the role %q is unknown", m.Role)
	}
	return err
}

// sanitizeName makes a tool name valid, because the model may have invented it.
func sanitizeName(name string) string {
	name = notInName.ReplaceAllString(cmp.Or(name, "unnamed"), "_")
	return name[:min(len(name), maxNameLength)]
}

// sanitizeArguments drops invalid arguments. Servers parse the history, and would reject every later request.
func sanitizeArguments(arguments string) string {
	if !isObject(arguments) {
		return "{}"
	}
	return replaceLoneSurrogates(strings.ToValidUTF8(arguments, "\ufffd"))
}

// escapes matches a surrogate pair, a lone surrogate, or any other escape. The last case skips escaped backslashes.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// replaceLoneSurrogates replaces unpaired surrogates, which Go accepts in JSON and servers reject.
func replaceLoneSurrogates(arguments string) string {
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
