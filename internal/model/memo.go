package model

import "encoding/json"

// memo is what Reasoning and Extra hold: things that a model wants back with its earlier turns.
type memo struct {
	// From is the model that wrote it. Any other would refuse its signatures.
	From string `json:"from"`
	// Fields go back as fields of a chat message or call.
	Fields map[string]any `json:"fields,omitempty"`
	// CallID is the server's id for a call, kept only where the reasoning refers to it.
	CallID string `json:"callID,omitempty"`
	// Thoughts go back as content blocks.
	Thoughts []thought `json:"thoughts,omitempty"`
}

// thought is a thinking block, or a redacted one if it has Data.
type thought struct {
	Thinking  string `json:"thinking,omitempty"`
	Signature string `json:"signature,omitempty"`
	Data      string `json:"data,omitempty"`
}

// keep encodes a memo, or returns nil if there is nothing in it.
func (t target) keep(m memo) json.RawMessage {
	if len(m.Fields) == 0 && m.CallID == "" && len(m.Thoughts) == 0 {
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
func (t target) recall(kept json.RawMessage) memo {
	var m memo
	if len(kept) == 0 || !t.provider.ReplaysReasoning || json.Unmarshal(kept, &m) != nil || m.From != t.Name {
		return memo{}
	}
	return m
}
