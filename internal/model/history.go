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
		if len(tool.Parameters) == 0 {
			req.Tools[i].Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		} else if !isObject(string(tool.Parameters)) {
			return Request{}, fmt.Errorf("the parameters of the tool %s are not a JSON object", tool.Name)
		}
	}
	ids := callIDs{used: map[string]bool{}}
	for i := range req.Messages {
		if err := t.prepareMessage(&req.Messages[i], &ids); err != nil {
			return Request{}, fmt.Errorf("message %d of the conversation: %w", i+1, err)
		}
	}
	return req, ids.allAnswered()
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
				ID:        ids.issue(call.ID, t.recall(call.Extra).CallID),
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
	return arguments
}

func isObject(text string) bool {
	return json.Valid([]byte(text)) && gjson.Parse(text).IsObject()
}

// callIDs swaps the caller's ids for ones that every server accepts, and pairs calls with results.
type callIDs struct {
	used       map[string]bool
	unanswered []idPair
}

type idPair struct{ callers, wire string }

// issue numbers a call, unless it has to keep the id that the server gave it.
func (c *callIDs) issue(callers, servers string) string {
	wire := servers
	for n := len(c.used) + 1; wire == "" || c.used[wire]; n++ {
		// The strictest server takes exactly nine letters and digits.
		wire = fmt.Sprintf("c%08d", n)
	}
	c.used[wire] = true
	c.unanswered = append(c.unanswered, idPair{callers: callers, wire: wire})
	return wire
}

func (c *callIDs) answer(callers string) (string, error) {
	i := slices.IndexFunc(c.unanswered, func(p idPair) bool { return p.callers == callers })
	if i < 0 {
		return "", fmt.Errorf("the result for %q answers no call of the turn before it", callers)
	}
	wire := c.unanswered[i].wire
	c.unanswered = slices.Delete(c.unanswered, i, i+1)
	return wire, nil
}

func (c *callIDs) allAnswered() error {
	if len(c.unanswered) > 0 {
		return fmt.Errorf("the call %q has no result", c.unanswered[0].callers)
	}
	return nil
}
