package model

import (
	"encoding/json"
	"reflect"
)

// memo is what Reasoning and Extra hold: things that a model wants back with its earlier turns.
// The caller stores it with the message, so the client keeps nothing of a conversation.
type memo struct {
	// From is the model that wrote it. Any other would refuse its signatures.
	From string `json:"from"`
	// Fields go back as fields of a chat message or call.
	Fields reasoningFields `json:"fields,omitzero"`
	// CallID is the server's id for a call, kept only where the reasoning refers to it.
	CallID string `json:"callID,omitempty"`
	// Thoughts go back as content blocks.
	Thoughts []thought `json:"thoughts,omitempty"`
	// Items are those of a response, without their text and calls.
	Items []item `json:"items,omitempty"`
}

// reasoningFields are the names that servers of chat completions give to reasoning.
type reasoningFields struct {
	ReasoningContent *string          `json:"reasoning_content,omitempty"`
	Reasoning        *string          `json:"reasoning,omitempty"`
	Details          []map[string]any `json:"reasoning_details,omitempty"`
	Extra            any              `json:"extra_content,omitempty"`
}

// thought is a thinking block, or a redacted one if it has Data.
type thought struct {
	Thinking  string `json:"thinking,omitempty"`
	Signature string `json:"signature,omitempty"`
	Data      string `json:"data,omitempty"`
}

// keep encodes a memo, or returns nil if there is nothing in it.
func (t target) keep(m memo) json.RawMessage {
	if reflect.ValueOf(m).IsZero() {
		return nil
	}
	m.From = t.Name
	encoded, err := json.Marshal(m)
	if err != nil {
		return nil // It holds a number too large for JSON, so it could not be sent back either.
	}
	return encoded
}

// recall decodes a memo if it should go back to this model, and is empty otherwise.
func (t target) recall(kept json.RawMessage, made concessions) memo {
	var m memo
	if len(kept) == 0 || !t.provider.ReplaysReasoning || made.has(noReasoning) || json.Unmarshal(kept, &m) != nil || m.From != t.Name {
		return memo{}
	}
	return m
}
