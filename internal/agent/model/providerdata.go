package model

import (
	"encoding/json"
	"reflect"
)

// providerData is the content of Message.Reasoning and Call.Extra: what a model needs back with its earlier turns. The
// caller stores the data with the message, so the client keeps no state of a conversation.
type providerData struct {
	// From is the model that wrote the data. Any other model would reject the signatures.
	From string `json:"from"`
	// Fields are sent back as fields of a chat message or call.
	Fields reasoningFields `json:"fields,omitzero"`
	// CallID is the server's id for a call. It is kept only if the reasoning refers to the id.
	CallID string `json:"callID,omitempty"`
	// Thoughts are sent back as content blocks of the messages API.
	Thoughts []thought `json:"thoughts,omitempty"`
	// Items are the output items of the Responses API, without their text and calls.
	Items []item `json:"items,omitempty"`
}

// reasoningFields are the fields in which servers of chat completions put reasoning.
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

// encodeProviderData returns data as JSON, or nil if data is empty.
func (t target) encodeProviderData(data providerData) json.RawMessage {
	if reflect.ValueOf(data).IsZero() {
		return nil
	}
	data.From = t.Name
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil // The data holds a number too large for JSON, so it could not be sent back either.
	}
	return encoded
}

// decodeProviderData returns the stored data if this model should get it back, and otherwise empty data.
func (t target) decodeProviderData(stored json.RawMessage, applied workarounds) providerData {
	if len(stored) == 0 || !t.provider.ReplaysReasoning || applied.has(noReasoning) {
		return providerData{}
	}
	var data providerData
	if err := json.Unmarshal(stored, &data); err != nil || data.From != t.Name {
		return providerData{}
	}
	return data
}
