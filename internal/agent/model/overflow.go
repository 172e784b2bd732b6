package model

import (
	"cmp"
	"strconv"
	"strings"
)

var contextOverflow = anyOf(
	`context_length_exceeded`, `exceed_context_size`, `model_max_prompt_tokens_exceeded`,
	`(prompt|input) (is )?too long`, `maximum (context|prompt|model) length`, `max context length`,
	`exceed(s|ed)? (the )?(available |model's |maximum )?context (window|size|limit|length)`,
	`context (window|size|length) (has been |is )?exceeded`, `input token count.*exceeds`,
	`reduce the length of the (messages|input|prompt)`, `(longer|greater) than the (model's )?context length`,
	`context length (of|is) only`, `exceeded model token limit`, `input tokens exceed the configured limit`,
	`exceeds the maximum allowed (input )?length`, `max_new_tokens. must be <=`, `n_keep: \d+ ?>= n_ctx`,
	`must be less than (the )?context length`, `max_tokens must be at least 1, got -`, `model only supports up to`,
)

// neverFits is a request that is larger than a whole minute's allowance, so that no wait would help.
var neverFits = anyOf(`request too large for .* tokens per min`)

// tokenCount captures a number, which may have commas.
const tokenCount = `(\d[\d,]*)`

var windowStatement = anyOf(
	`maximum (?:context|prompt|model) length (?:is|of) `+tokenCount,
	`context (?:window|size|length) (?:is only |of only |of |is |\()`+tokenCount,
	`tokens > `+tokenCount+` maximum`,
	`context limit: \d+ \+ \d+ > `+tokenCount,
	`with `+tokenCount+` maximum context length`,
	`tokens allowed \(?`+tokenCount,
	`(?:configured limit of|model token limit:|allowed input length of|n_ctx:|must be <=|only supports up to|\(TPM\): Limit) `+tokenCount,
)

// statedWindow is the limit that an overflow's message names, or zero.
func statedWindow(message string) int64 {
	digits := ""
	if match := windowStatement.FindStringSubmatch(message); match != nil {
		digits = strings.ReplaceAll(cmp.Or(match[1:]...), ",", "")
	}
	window, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return window
}
