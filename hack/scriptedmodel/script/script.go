// Package script is a model server that follows scripts, for tests and demonstrations. It speaks
// OpenAI's chat completions and Responses APIs and Anthropic's Messages API, and refuses
// the histories that real servers refuse.
//
// The request's model name picks the script and its history picks the turn, so any number of runs
// can share a script.
package script

import (
	"fmt"

	"sigs.k8s.io/yaml"
)

// Script is what a model will say and do.
type Script struct {
	// APIKey, if set, is the key that this script demands, in place of the server's.
	APIKey string `json:"apiKey,omitempty"`
	// Turns are played in order, one for each request.
	Turns []Turn `json:"turns"`
	// Loop starts again after the last turn. Without it, a request past the end is refused.
	Loop bool `json:"loop,omitempty"`
	// FirstTurn is the turn of the conversation at which the script begins, for a model that takes
	// over from another. The default is 1.
	FirstTurn int `json:"firstTurn,omitempty"`
	// ContextWindow, if set, refuses a request that has more tokens, counting those it reserves for the reply.
	ContextWindow int `json:"contextWindow,omitempty"`
}

// Turn is one reply of the model.
type Turn struct {
	// When is a regular expression. The turn is passed over unless it matches Seen.Last.
	When string `json:"when,omitempty"`
	// Say is the reply's text, as a Go template over Seen.
	Say   string `json:"say,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Fail is answered before the reply is.
	Fail *Failure `json:"fail,omitempty"`
	// BreakOff is how often the same request gets half of its reply, and then a dropped connection.
	BreakOff int `json:"breakOff,omitempty"`
	// Delay is how long to wait before answering, such as "2s".
	Delay string `json:"delay,omitempty"`
	// Truncated reports the reply as cut at the token limit. To cut a call too, give it RawArgs.
	Truncated bool `json:"truncated,omitempty"`
}

// Call is a call of a tool, which need not be one that the request offers.
type Call struct {
	Tool string         `json:"tool"`
	Args map[string]any `json:"args,omitempty"`
	// RawArgs is sent as it stands, in place of Args, and need not be JSON.
	RawArgs string `json:"rawArgs,omitempty"`
}

// Failure is an HTTP error.
type Failure struct {
	Status int `json:"status"`
	// Times is how often the same request fails before it is answered. Zero is always.
	Times int `json:"times,omitempty"`
	// Message replaces the status's own text.
	Message string `json:"message,omitempty"`
	// Code is the error's code, such as insufficient_quota or tool_use_failed.
	Code string `json:"code,omitempty"`
	// RetryAfter is sent as the Retry-After header, in seconds.
	RetryAfter int `json:"retryAfter,omitempty"`
}

// Seen is what the model has been told when it takes a turn.
type Seen struct {
	// Prompt is the first user message.
	Prompt string
	// Last is all that came after the model's latest turn, joined by newlines: as a rule, the
	// results of its calls. On the first turn it is the prompt.
	Last string
	// Results are the tool results since the model's latest turn.
	Results []string
	// All are the tool results that the request has.
	All []string
	// Turn counts from 1.
	Turn int
}

// Parse reads a script from YAML or JSON. An unknown field is an error.
func Parse(data []byte) (Script, error) {
	var s Script
	if err := yaml.UnmarshalStrict(data, &s); err != nil {
		return Script{}, fmt.Errorf("reading the script: %w", err)
	}
	return s, nil
}
