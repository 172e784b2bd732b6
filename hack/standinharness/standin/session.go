package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// OutcomeUnknown is the result that a resumed session gives each call that had none.
const OutcomeUnknown = "The session ended during this call, and its outcome is unknown."

const roleUser, roleAssistant = "user", "assistant"

// message and block are as in the messages API.
type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   []block         `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

func textBlock(text string) block { return block{Type: "text", Text: text} }

func resultBlock(id, text string, isError bool) block {
	return block{Type: "tool_result", ToolUseID: id, Content: []block{textBlock(cmp.Or(text, "(no output)"))}, IsError: isError}
}

func (m message) calls() []block {
	return slices.DeleteFunc(slices.Clone(m.Content), func(b block) bool { return b.Type != "tool_use" })
}

func (m message) text() (text string) {
	for _, b := range m.Content {
		text += b.Text
	}
	return text
}

// session is the conversation, which is saved after each change.
type session struct {
	id, file string
	messages []message
}

// openSession resumes the session with an id, or begins one if id is empty.
func openSession(dir, id string) (*session, error) {
	s := &session{id: cmp.Or(id, newUUID())}
	s.file = filepath.Join(dir, s.id+".json")
	if id == "" {
		return s, os.MkdirAll(dir, 0o700)
	}
	saved, err := os.ReadFile(s.file)
	if err != nil {
		return nil, fmt.Errorf("no conversation found with session ID %s: %w", id, err)
	}
	if err := json.Unmarshal(saved, &s.messages); err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.file, err)
	}
	for _, call := range s.pendingCalls() {
		if err := s.add(roleUser, resultBlock(call.ID, OutcomeUnknown, true)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (s *session) pendingCalls() (pending []block) {
	for _, m := range s.messages {
		pending = append(pending, m.calls()...)
		for _, b := range m.Content {
			pending = slices.DeleteFunc(pending, func(call block) bool { return call.ID == b.ToolUseID })
		}
	}
	return pending
}

// add appends blocks to the conversation. The file is replaced in one step, as the program may be killed at any time.
func (s *session) add(role string, blocks ...block) error {
	if len(s.messages) == 0 || s.messages[len(s.messages)-1].Role != role {
		s.messages = append(s.messages, message{Role: role})
	}
	last := &s.messages[len(s.messages)-1]
	last.Content = append(last.Content, blocks...)
	if err := os.WriteFile(s.file+".new", []byte(encode(s.messages)), 0o600); err != nil {
		return fmt.Errorf("saving the session: %w", err)
	}
	return os.Rename(s.file+".new", s.file)
}
