package model

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
)

// concessions is a set of changes to a request, for a server that departs from its provider's dialect.
type concessions uint32

const (
	noParallelFlag concessions = 1 << iota
	noStreamOptions
	otherLimitName
	noReasoning
	noEffort
	noInclude
	thinkingBudget
	smallerLimit
	otherKeyHeader
)

func (c concessions) has(one concessions) bool { return c&one != 0 }

// Other messages name these fields too, as when the limit is too high.
var unknownField = anyOf(`unsupported`, `not supported`, `unknown`, `unrecognized`, `extra_forbidden`, `not permitted`, `not allowed`)

// complaints holds, for each concession, the fields that it changes and the words that ask for it.
var complaints = []struct {
	concession concessions
	fields     []string
	words      []*regexp.Regexp
}{
	{noParallelFlag, []string{"parallel_tool_calls"}, []*regexp.Regexp{anyOf(`parallel.tool.calls`)}},
	{noStreamOptions, []string{"stream_options"}, []*regexp.Regexp{anyOf(`stream_options`)}},
	{otherLimitName, []string{"max_tokens", "max_completion_tokens"}, []*regexp.Regexp{anyOf(`max_(completion_)?tokens`), unknownField}},
	{noReasoning, []string{"reasoning", "reasoning_content", "reasoning_details", "summary"}, []*regexp.Regexp{anyOf(`reasoning`), unknownField}},
	// Some of OpenAI's models reason by default, and take tools in this protocol only if told not to.
	{noEffort, []string{"tools"}, []*regexp.Regexp{anyOf(`set reasoning_effort to .none`)}},
	// Models that do not reason have nothing to encrypt, and other servers do not know the field.
	{noInclude, []string{"include"}, []*regexp.Regexp{anyOf(`encrypted.content`, `\binclude\b`), unknownField}},
	{thinkingBudget, []string{"output_config"}, []*regexp.Regexp{anyOf(`adaptive`, `output_config\W+extra`, `not support the effort parameter`)}},
	{smallerLimit, []string{"max_tokens"}, []*regexp.Regexp{anyOf(`max_tokens`, `output tokens`)}},
}

// askedFor returns the concessions that might get a refused request accepted.
func (t target) askedFor(err error, body []byte, sender *credentials) (asked concessions) {
	if isKind(err, KeyRefused) && sender.key != "" && len(t.provider.KeyHeaders(t.BaseURL)) > 1 {
		return otherKeyHeader
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Kind != BadRequest {
		return 0
	}
	sent := func(field string) bool { return bytes.Contains(body, []byte(`"`+field+`":`)) }
	unsaid := func(words *regexp.Regexp) bool { return !words.MatchString(failure.Message) }
	for _, complaint := range complaints {
		if !slices.ContainsFunc(complaint.words, unsaid) && slices.ContainsFunc(complaint.fields, sent) {
			asked |= complaint.concession
		}
	}
	// What the user has set is never given up.
	if t.ReasoningEffort != "" {
		asked &^= noEffort
	}
	if t.MaxOutputTokens > 0 {
		asked &^= smallerLimit
	}
	return asked
}
