// Package model asks a language model for its next turn. It hides the three APIs, and the
// many ways in which servers depart from them, behind one conversation type and one set of errors.
package model

import (
	"encoding/json"
	"net/http"
	"time"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// Config says which model to ask and how.
type Config struct {
	// Name is provider:model.
	Name string
	// API, if set, replaces the provider's choice.
	API provider.API
	// BaseURL replaces the provider's own.
	BaseURL string
	// APIKey is read for each request, so that a key can be rotated. Nil, or an empty key, sends none.
	APIKey func() string
	// Signer, if set, takes the place of APIKey.
	Signer Signer
	// Headers go with each request.
	Headers []Header
	// ReasoningEffort is left to the server when empty.
	ReasoningEffort string
	// ContextWindow is zero if it is not known.
	ContextWindow int64
	// Temperature is left to the server when nil.
	Temperature *float64
	// MaxOutputTokens is left to the server when zero, where the API allows that.
	MaxOutputTokens int64
	// ParallelToolCalls lets the model make several calls in a turn. Some servers do so regardless.
	ParallelToolCalls bool
	// OnRetry, if set, is told of each failure that will be retried, and of the wait before that.
	OnRetry func(err error, wait time.Duration)
	// Patience bounds retries and waiting. Its zero value suits real servers.
	Patience Patience
}

// Header is one of the user's.
type Header struct {
	Name string
	// Value is read for each request.
	Value func() string
	// Secret keeps the value out of errors and replies, as the key is kept.
	Secret bool
}

// Signer authenticates requests in place of an API key.
type Signer interface {
	// Sign is the last to change the request, whose body is given. It returns the secrets that it used, to be redacted.
	// An error that is an *Error keeps its Kind. Any other is retried as Unavailable.
	Sign(req *http.Request, body []byte) (secrets []string, err error)
}

// Request is a conversation so far.
type Request struct {
	System   string
	Tools    []Tool
	Messages []Message
	// Window is the context window that the request was made to fit, or zero.
	Window int64
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string
	Description string
	// Parameters is the JSON Schema of the arguments.
	Parameters json.RawMessage
}

// Role says whose a message is.
type Role string

// The roles in a conversation.
const (
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// Message is one step of a conversation.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`

	// Calls and Reasoning belong to an Assistant message, and come from a Reply.
	Calls     []Call          `json:"calls,omitempty"`
	Reasoning json.RawMessage `json:"reasoning,omitempty"`

	// CallID and IsError belong to a ToolResult message. Chat completions cannot carry IsError, so
	// the text should tell of the failure too.
	CallID  string `json:"callID,omitempty"`
	IsError bool   `json:"isError,omitempty"`
}

// Call is the model's request to run a tool.
type Call struct {
	// ID is the server's in a Reply, where it may be empty or repeated. In a Request it is the
	// caller's own: any text that the call's result repeats as its CallID.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is what the model wrote, which need not be valid JSON. No arguments at all are
	// "{}", unless the reply was truncated before they began.
	Arguments string `json:"arguments"`
	// Extra is opaque: store it and give it back.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Reply is one whole turn of the model.
type Reply struct {
	Text  string
	Calls []Call
	// Reasoning is opaque: store it and give it back.
	Reasoning json.RawMessage
	// Truncated says that the reply was cut at the token limit, perhaps inside its last call.
	Truncated bool
	// Refused says that the model declined, or that the provider's filter stopped it.
	Refused bool
	Usage   Usage
	// Cost is the US dollars that the provider says it charged, as a JSON number, or is empty.
	Cost string
}

// Usage counts the tokens of one request. It is zero where the server reports none.
type Usage struct {
	// InputTokens includes those that were read from a cache, and those that were written to one.
	InputTokens           int64 `json:"inputTokens"`
	CachedInputTokens     int64 `json:"cachedInputTokens"`
	CacheWriteInputTokens int64 `json:"cacheWriteInputTokens,omitempty"`
	// OutputTokens includes reasoning.
	OutputTokens int64 `json:"outputTokens"`
}
