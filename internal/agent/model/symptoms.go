package model

import (
	"regexp"
	"strings"
	"sync"
)

// symptom is a set of things that a server's error says. This file holds all that the package knows about the
// providers' error codes and messages.
type symptom uint32

const (
	garbledCall symptom = 1 << iota
	quotaSpent
	contextOverflow
	// overRateLimit marks a request that is larger than a whole minute's token limit, so that no wait would help.
	overRateLimit
	moderated
	keyRefused
	invalidRequest
	// staleReasoning marks a refusal of the reasoning that was sent back with an earlier turn.
	staleReasoning
	// statesWindow marks a message that gives the context window. Each of its patterns captures the number.
	statesWindow

	// The remaining symptoms select workarounds.
	unknownField
	namesParallelFlag
	namesStreamOptions
	namesOutputLimit
	namesReasoning
	namesInclude
	outputLimitTooHigh
	toolsNeedEffortNone
	noEffortLevels
)

func (s symptom) has(all symptom) bool { return s&all == all }

// errorCodes gives the meaning of machine-readable codes. Prefer an entry here to one in errorPhrases, because providers
// reword their messages. An entry also matches a longer code that contains it, because providers keep adding variants such
// as project_spend_limit_exceeded.
var errorCodes = map[string]symptom{
	// OpenAI and Azure, and the many servers that imitate them
	"billing_hard_limit":                quotaSpent,
	"credit_balance_exhausted":          quotaSpent,
	"insufficient_quota":                quotaSpent,
	"organization_usage_limit_exceeded": quotaSpent,
	"spend_limit_exceeded":              quotaSpent,
	"context_length_exceeded":           contextOverflow,
	"data_residency":                    invalidRequest,
	"invalid_prompt":                    invalidRequest,
	"invalid_request_error":             invalidRequest,
	"policy_violation":                  invalidRequest,
	"invalid_api_key":                   keyRefused,
	"invalid_encrypted_content":         staleReasoning,
	// Anthropic
	"billing_error":        quotaSpent,
	"spend_limit_reached":  quotaSpent,
	"authentication_error": keyRefused,
	"permission_error":     keyRefused,
	"not_found_error":      invalidRequest,
	// Gemini and Vertex
	"api_key_invalid": keyRefused,
	// GitHub Copilot
	"model_max_prompt_tokens_exceeded": contextOverflow,
	// Groq
	"output_parse_failed": garbledCall,
	"tool_use_failed":     garbledCall,
	// llama.cpp
	"exceed_context_size": contextOverflow,
}

// tokenCount captures a number, which may have commas.
const tokenCount = `(\d[\d,]*)`

// errorPhrases holds regular expressions for errors that a server describes only in its message, or that a gateway
// passes on without the provider's code. Letter case is ignored.
var errorPhrases = map[symptom][]string{
	garbledCall: {
		`error parsing tool call`,                  // Ollama
		`failed to parse (tool call|input at pos)`, // llama.cpp
	},
	// "Quota" and "billing" alone prove nothing: rate limits that lift within a minute mention both.
	quotaSpent: {
		`credit balance is too low`,                            // Anthropic
		`reached your specified (workspace )?API usage limits`, // Anthropic
		`insufficient[_ ](quota|balance|credits)`,              // DeepSeek, OpenRouter and gateways
		`PerDay`,             // Gemini, in the id of the quota
		`key limit exceeded`, // OpenRouter
		`used all available credits|monthly spending limit`, // xAI
	},
	contextOverflow: {
		`(prompt|input) (is )?too long`, // Anthropic, Bedrock, Ollama
		`exceed(s|ed)? (the )?(available |model's |maximum )?context (window|size|limit|length)`, // Anthropic, llama.cpp, Ollama, OpenAI
		`maximum (context|prompt|model) length`,                                                  // DeepSeek, Mistral, OpenRouter, vLLM, xAI
		`input token count.*exceeds`,                                                             // Gemini
		`reduce the length of the (messages|input|prompt)`,                                       // Groq
		`exceeded model token limit`,                                                             // Kimi
		`context (window|size|length) (has been |is )?exceeded`,                                  // llama.cpp, LM Studio
		`context length (of|is) only|n_keep: \d+ ?>= n_ctx`,                                      // LM Studio
		`(longer|greater) than the (model's )?context length`,                                    // LM Studio, Together
		`max context length`,                                                                     // Ollama
		`input tokens exceed the configured limit`,                                               // OpenAI
		`exceeds the maximum allowed (input )?length`,                                            // OpenRouter, Together
		`max_new_tokens. must be <=|must be less than (the )?context length`,                     // Together
		`model only supports up to`,                                                              // Vertex
		`max_tokens must be at least 1, got -`,                                                   // vLLM
	},
	statesWindow: {
		`tokens > ` + tokenCount + ` maximum`,                                          // Anthropic
		`context limit: \d+ \+ \d+ > ` + tokenCount,                                    // Anthropic
		`maximum (?:context|prompt|model) length (?:is|of) ` + tokenCount,              // DeepSeek, OpenAI, OpenRouter, vLLM, xAI
		`tokens allowed \(?` + tokenCount,                                              // Gemini
		`model token limit: ` + tokenCount,                                             // Kimi
		`n_ctx: ` + tokenCount,                                                         // LM Studio
		`context (?:window|size|length) (?:is only |of only |of |is |\()` + tokenCount, // LM Studio, Together
		`with ` + tokenCount + ` maximum context length`,                               // Mistral
		`(?:configured limit of|\(TPM\): Limit) ` + tokenCount,                         // OpenAI
		`(?:allowed input length of|must be <=) ` + tokenCount,                         // OpenRouter, Together
		`only supports up to ` + tokenCount,                                            // Vertex
	},
	overRateLimit:  {`request too large for .* tokens per min`}, // Groq, OpenAI
	invalidRequest: {`\w_policy\b`},                             // OpenAI, in codes such as bio_policy
	moderated:      {`requires moderation`},                     // OpenRouter
	keyRefused: {
		`API key not valid`, // Gemini
		`incorrect API key`, // xAI
	},
	staleReasoning: {
		`signature|thinking.? blocks?`, // Anthropic, Gemini
		`encrypted content .*could not be|without its required|item with id .* not found`, // OpenAI
	},

	// Any server that imitates OpenAI may refuse a field.
	unknownField:       {`unsupported|not supported|unknown|unrecognized|extra_forbidden|not permitted|not allowed`},
	namesParallelFlag:  {`parallel.tool.calls`},
	namesStreamOptions: {`stream_options`},
	namesOutputLimit:   {`max_(completion_)?tokens`},
	namesReasoning:     {`reasoning`},
	namesInclude:       {`encrypted.content|\binclude\b`},

	outputLimitTooHigh:  {`output tokens`},                                                   // Anthropic
	noEffortLevels:      {`adaptive|output_config\W+extra|not support the effort parameter`}, // Anthropic
	toolsNeedEffortNone: {`set reasoning_effort to .none`},                                   // OpenAI
}

// phrasePatterns compiles errorPhrases at the first error, so that a run without errors does not pay for them.
var phrasePatterns = sync.OnceValue(func() map[symptom]*regexp.Regexp {
	patterns := map[symptom]*regexp.Regexp{}
	for s, phrases := range errorPhrases {
		patterns[s] = regexp.MustCompile(`(?is)` + strings.Join(phrases, "|"))
	}
	return patterns
})
