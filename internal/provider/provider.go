// Package provider is the table of model providers: where each is served, which protocol it
// speaks and how it departs from that protocol. It imports no SDK, so that admission can check a
// model name cheaply.
package provider

import (
	"fmt"
	"slices"
	"strings"
)

// Protocol is a wire protocol of model servers.
type Protocol string

// The protocols that Gatehouse speaks.
const (
	ChatCompletions Protocol = "chat-completions"
	Messages        Protocol = "messages"
)

// Provider is what the part of a model name before the colon stands for.
type Provider struct {
	Name     string
	Protocol Protocol
	// BaseURL is where the provider is served. Where it is empty, the user must give one.
	BaseURL string
	// Example is the usual address of a provider that has no BaseURL.
	Example string
	// NeedsKey says that the server at BaseURL refuses requests without a key.
	NeedsKey bool
	// ReportsCost says that each reply of the server at BaseURL says what it cost.
	ReportsCost bool

	Dialect
}

// Dialect is how a provider departs from its protocol.
type Dialect struct {
	// MaxCompletionTokens says that the output limit is called max_completion_tokens, not max_tokens.
	MaxCompletionTokens bool
	// NoStreamOptions and NoParallelFlag say that stream_options, or parallel_tool_calls, is refused.
	NoStreamOptions, NoParallelFlag bool
	// ReplaysReasoning says that the model's reasoning is sent back with its earlier turns.
	ReplaysReasoning bool
	// NeedsReasoning says that a turn of the model without reasoning_content is refused.
	NeedsReasoning bool
	// NeedsSignatures says that a turn whose first call has no thought signature is refused.
	NeedsSignatures bool
	// StrictTurns says that a user's message may follow only a turn of the model.
	StrictTurns bool
	// CacheMarksFor is part of the name of each model that caches only what a chat request marks.
	CacheMarksFor string
	// SignedDetailsFor is part of the name of each model that needs a signature in reasoning_details.
	SignedDetailsFor string
	// OpenAPISchemas says that a tool's parameters must keep to a subset of OpenAPI's schemas.
	OpenAPISchemas bool
	// RefusedKeywords may not appear in a tool's parameters.
	RefusedKeywords []string
	// RefusedOnlyFor, if set, is part of the name of each model that RefusedKeywords holds for.
	RefusedOnlyFor string
}

// Names lists the providers in alphabetical order.
func Names() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name
	}
	slices.Sort(names)
	return names
}

// Lookup finds a provider by its name.
func Lookup(name string) (Provider, bool) {
	i := slices.IndexFunc(providers, func(p Provider) bool { return p.Name == name })
	if i < 0 {
		return Provider{}, false
	}
	return providers[i], true
}

// Parse splits "provider:model" at the first colon; the model's own name may hold more.
func Parse(name string) (p Provider, model string, err error) {
	prefix, model, _ := strings.Cut(name, ":")
	if prefix == "" || strings.TrimSpace(model) == "" {
		return Provider{}, "", fmt.Errorf("%q is not provider:model; write it like openai:gpt-4o-mini", name)
	}
	p, ok := Lookup(prefix)
	if !ok {
		return Provider{}, "", fmt.Errorf(
			"unknown provider %q; use one of %s (custom, with a baseURL, is any server that speaks OpenAI chat completions)",
			prefix, strings.Join(Names(), ", "))
	}
	if model != strings.TrimSpace(model) {
		return Provider{}, "", fmt.Errorf("%q has spaces around the model's name; remove them", name)
	}
	return p, model, nil
}
