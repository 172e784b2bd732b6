// Package provider describes the model providers: where each is served, which APIs it speaks, how it departs from them, and
// how a run signs in to it. The package imports no SDK, so that the manager can validate a model without linking one.
package provider

import (
	"fmt"
	"slices"
	"strings"
)

// Provider is what the part of a model name before the colon stands for.
type Provider struct {
	Name string
	// API is the default API for the provider's own server. Families lists the models that have another default.
	API      API
	Families []Family
	// Speaks, if set, lists all the APIs that the provider's own server has.
	Speaks []API
	// BaseURL is where the provider is served. Where it is empty, the user must give one.
	BaseURL string
	// Example is the usual address of a provider that has no BaseURL.
	Example string
	// MessagesPath is the base path of the messages API, if that differs from the base path of the other APIs.
	MessagesPath string
	// KeyHeader, if set, is the header that carries the API key, whichever API is used.
	KeyHeader string
	// Server is the program behind a provider that people run themselves.
	Server Server
	// Imitated means that people also use this provider's name for compatible servers, so any Server may be behind a
	// baseURL.
	Imitated bool
	// NeedsKey says that the server at BaseURL refuses requests without a key.
	NeedsKey bool
	// ReportsCost means that each reply includes its cost.
	ReportsCost bool

	Dialect
}

// Dialect is how a provider departs from its API.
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
	// CacheMarksFor selects, by a substring of their names, the models that cache only what a chat request marks.
	CacheMarksFor string
	// SignedDetailsFor selects, by a substring of their names, the models that need a signature in reasoning_details.
	SignedDetailsFor string
	// OpenAPISchemas says that a tool's parameters must keep to a subset of OpenAPI's schemas.
	OpenAPISchemas bool
	// RefusedKeywords may not appear in a tool's parameters.
	RefusedKeywords []string
	// RefusedOnlyFor, if set, limits RefusedKeywords to the models whose names contain it.
	RefusedOnlyFor string
	// Effort says where a chat request has the reasoning effort.
	Effort EffortField
}

// EffortField is a way to set the reasoning effort in chat completions.
type EffortField int

// The ways to set the effort.
const (
	// EffortPlain is reasoning_effort.
	EffortPlain EffortField = iota
	// EffortWithSwitch is reasoning_effort, but thinking.type for none.
	EffortWithSwitch
	// EffortInObject is reasoning.effort.
	EffortInObject
	// EffortInTemplate is chat_template_kwargs, in every API.
	EffortInTemplate
)

// ServersAt returns the programs that may be behind an address.
func (p Provider) ServersAt(baseURL string) []Server {
	switch {
	case p.Server != "":
		return []Server{p.Server}
	case p.Imitated && (p.BaseURL == "" || !p.isOwnAddress(baseURL)):
		return []Server{Ollama, LlamaCpp, VLLM, LMStudio}
	default:
		return nil
	}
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
		return Provider{}, "", fmt.Errorf("%q is not provider:model; write it like %s", name, ExampleOpenAI)
	}
	p, ok := Lookup(prefix)
	if !ok {
		return Provider{}, "", fmt.Errorf(
			"unknown provider %q; use one of %s (custom, with a baseURL, is any other server)",
			prefix, strings.Join(Names(), ", "))
	}
	if model != strings.TrimSpace(model) {
		return Provider{}, "", fmt.Errorf("%q has spaces around the model's name; remove them", name)
	}
	return p, model, nil
}
