// Package model asks a language model for its next turn. It hides the three APIs (chat completions, Responses and messages),
// and the ways in which servers deviate from them, behind one conversation type and one set of errors.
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
	// APIKey is called for each request, so that the key can be rotated. If it is nil or returns "", no key is sent.
	APIKey func() string
	// Signer, if set, takes the place of APIKey.
	Signer Signer
	// Headers are added to each request.
	Headers []Header
	// ReasoningEffort is left to the server when empty.
	ReasoningEffort string
	// ContextWindow is the model's context window in tokens, or zero if it is not known.
	ContextWindow int64
	// Temperature is left to the server when nil.
	Temperature *float64
	// MaxOutputTokens is left to the server when zero, where the API allows that.
	MaxOutputTokens int64
	// ParallelToolCalls lets the model make several calls in a turn. Some servers do so regardless.
	ParallelToolCalls bool
	// OnRetry, if set, is called before each retry with the failure and the wait that follows.
	OnRetry func(err error, wait time.Duration)
	// Retry sets retries and timeouts. Its zero value suits real servers.
	Retry RetryPolicy
}

// Header is an extra HTTP header that the user configured.
type Header struct {
	Name string
	// Value is called for each request.
	Value func() string
	// Secret has the value redacted from errors and replies, like the API key.
	Secret bool
}

// Signer authenticates requests in place of an API key.
type Signer interface {
	// Sign authenticates a finished request, whose body is given. It returns the secrets that it used, so that the client can
	// redact them. An *Error keeps its Kind. Any other error is retried as Unavailable.
	Sign(req *http.Request, body []byte) (secrets []string, err error)
}

// Request is the conversation so far.
type Request struct {
	System   string
	Tools    []Tool
	Messages []Message
	// Window is the context window that the caller has fitted the request into, or zero.
	Window int64
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string
	Description string
	// Parameters is the JSON Schema of the arguments.
	Parameters json.RawMessage
}

// Role is the author of a message.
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

	// CallID and IsError belong to a ToolResult message. Chat completions cannot carry IsError, so Text should describe the
	// failure too.
	CallID  string `json:"callID,omitempty"`
	IsError bool   `json:"isError,omitempty"`
}

// Call is the model's request to run a tool.
type Call struct {
	// ID is the server's id in a Reply, where it may be empty or repeated. In a Request, the caller chooses the id, and the
	// call's result repeats it as CallID.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is what the model wrote, which need not be valid JSON. A call without arguments has "{}", unless the reply
	// was truncated before the arguments began.
	Arguments string `json:"arguments"`
	// Extra is opaque provider data. The caller stores it, and sends it back with the call.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Reply is one whole turn of the model.
type Reply struct {
	Text  string
	Calls []Call
	// Reasoning is opaque provider data. The caller stores it, and sends it back with the message.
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
