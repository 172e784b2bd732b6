package model

import (
	"bytes"
	"errors"
	"slices"
)

// workarounds is a set of changes to a request, for a server that deviates from its provider's dialect.
type workarounds uint32

const (
	noParallelFlag  workarounds = 1 << iota // omit parallel_tool_calls
	noStreamOptions                         // omit stream_options
	otherLimitName                          // swap max_tokens and max_completion_tokens
	noReasoning                             // omit the reasoning of earlier turns
	noEffort                                // set the reasoning effort to none
	noInclude                               // do not ask for encrypted reasoning
	thinkingBudget                          // send the effort as a budget of tokens
	smallerLimit                            // lower the default output limit to smallLimit
	otherKeyHeader                          // send the key in the provider's other header
)

func (w workarounds) has(one workarounds) bool { return w&one != 0 }

// triggers says when each workaround is tried: the error has all the symptoms, and the request had one of the fields.
var triggers = []struct {
	workaround workarounds
	symptoms   symptom
	fields     []string
}{
	{noParallelFlag, namesParallelFlag, []string{"parallel_tool_calls"}},
	{noStreamOptions, namesStreamOptions, []string{"stream_options"}},
	{otherLimitName, namesOutputLimit | unknownField, []string{"max_tokens", "max_completion_tokens"}},
	{noReasoning, namesReasoning | unknownField, []string{"reasoning", "reasoning_content", "reasoning_details", "summary"}},
	// Some of OpenAI's models reason by default, and accept tools in chat completions only with reasoning off.
	{noEffort, toolsNeedEffortNone, []string{"tools"}},
	// Models that do not reason have nothing to encrypt, and other servers do not know the field.
	{noInclude, namesInclude | unknownField, []string{"include"}},
	{thinkingBudget, noEffortLevels, []string{"output_config"}},
	{smallerLimit, namesOutputLimit | outputLimitTooHigh, []string{"max_tokens"}},
}

// workaroundsFor returns the workarounds that might get a rejected request accepted.
func (t target) workaroundsFor(err error, body []byte, creds *credentials) (needed workarounds) {
	if isKind(err, KeyRefused) && creds.key != "" && len(t.provider.KeyHeaders(t.BaseURL)) > 1 {
		return otherKeyHeader
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Kind != BadRequest {
		return 0
	}
	sent := func(field string) bool { return bytes.Contains(body, []byte(`"`+field+`":`)) }
	for _, trigger := range triggers {
		if failure.symptoms.has(trigger.symptoms) && slices.ContainsFunc(trigger.fields, sent) {
			needed |= trigger.workaround
		}
	}
	// A workaround never overrides a setting of the user.
	if t.ReasoningEffort != "" {
		needed &^= noEffort
	}
	if t.MaxOutputTokens > 0 {
		needed &^= smallerLimit
	}
	return needed
}
