package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Request is what a client asked, in the same form for every protocol.
type Request struct {
	// Time is when it arrived.
	Time time.Time `json:"time,omitzero"`
	// Protocol is "chat-completions", "responses" or "messages".
	Protocol string `json:"protocol"`
	Model    string `json:"model"`
	System   string `json:"system,omitempty"`
	// Tools are the names of the tools on offer.
	Tools       []string  `json:"tools,omitempty"`
	Messages    []Message `json:"messages"`
	Temperature *float64  `json:"temperature,omitempty"`
	MaxTokens   int64     `json:"maxTokens,omitempty"`
	// ParallelToolCalls is true unless the client turned it off, as on real servers.
	ParallelToolCalls bool `json:"parallelToolCalls"`
	Stream            bool `json:"stream"`

	// toolBytes is the size of the tools' definitions, which count as input.
	toolBytes int
	// wantsUsage says that a stream of chat completions should end with the usage.
	wantsUsage bool
	// cacheable says that a real server would cache the request.
	cacheable bool
	// namespaces has the namespace of each tool that is in one. Its name in Tools is NAMESPACE__NAME.
	namespaces map[string]string
}

// The roles of messages.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Message is one step of a request's history.
type Message struct {
	Role   string     `json:"role"`
	Text   string     `json:"text,omitempty"`
	Calls  []MadeCall `json:"calls,omitempty"`
	CallID string     `json:"callID,omitempty"`
	// IsError marks a failed call's result. Only the messages protocol carries it.
	IsError bool `json:"isError,omitempty"`
	// Reasoned marks a turn that came back with its reasoning. Only the responses protocol gives any.
	Reasoned bool `json:"reasoned,omitempty"`
}

// MadeCall is a call as it travels on the wire.
type MadeCall struct {
	ID        string `json:"id"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
}

var (
	validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	validID   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)
)

// offeredName returns the name under which a harness offers a tool of its MCP server, so that one script serves every driver.
func (r Request) offeredName(tool string) string {
	if slices.Contains(r.Tools, tool) {
		return tool
	}
	for _, name := range r.Tools {
		if parts := strings.SplitN(name, "__", 3); len(parts) == 3 && parts[0] == "mcp" && parts[2] == tool {
			return name
		}
	}
	return tool
}

// check refuses what the stricter of the real servers would.
func (r Request) check() error {
	for i, name := range r.Tools {
		if !validName.MatchString(name) || slices.Contains(r.Tools[:i], name) {
			return fmt.Errorf("tools: the name %q must be unique and match %s", name, validName)
		}
	}
	if len(r.Messages) == 0 {
		return errors.New("messages: at least one is required")
	}
	if r.Messages[0].Role != RoleUser || r.Messages[len(r.Messages)-1].Role == RoleAssistant {
		return errors.New("messages: the first must be the user's, and the last must not be the assistant's")
	}
	return checkHistory(r.Messages)
}

func checkHistory(messages []Message) error {
	var unanswered []string
	used := map[string]bool{}
	for _, m := range messages {
		if m.Role == RoleTool {
			i := slices.Index(unanswered, m.CallID)
			if i < 0 {
				return fmt.Errorf("messages: the result for %q answers no call of the turn before it", m.CallID)
			}
			unanswered = slices.Delete(unanswered, i, i+1)
			continue
		}
		if len(unanswered) > 0 {
			break
		}
		if m.Text == "" && len(m.Calls) == 0 {
			return fmt.Errorf("messages: a message with the role %s is empty", m.Role)
		}
		for _, call := range m.Calls {
			if err := call.check(used[call.ID]); err != nil {
				return err
			}
			used[call.ID] = true
			unanswered = append(unanswered, call.ID)
		}
	}
	if len(unanswered) > 0 {
		return fmt.Errorf("messages: the calls %q have no result directly after them", unanswered)
	}
	return nil
}

func (c MadeCall) check(idUsed bool) error {
	var object map[string]json.RawMessage
	switch {
	case idUsed || !validID.MatchString(c.ID):
		return fmt.Errorf("messages: the call id %q must be unique and match %s", c.ID, validID)
	case !validName.MatchString(c.Tool):
		return fmt.Errorf("messages: the tool name %q must match %s", c.Tool, validName)
	case json.Unmarshal([]byte(c.Arguments), &object) != nil || object == nil:
		return fmt.Errorf("messages: the arguments of the call %q are not a JSON object", c.ID)
	}
	return nil
}
