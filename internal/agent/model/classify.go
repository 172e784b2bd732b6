package model

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Servers disagree on statuses, so what they say counts for more. Each pattern is matched against
// an error's code, type and message.
var (
	garbledCall = anyOf(`tool_use_failed`, `output_parse_failed`, `(error parsing|failed to parse) tool call`, `failed to parse input at pos`)
	// "Quota" and "billing" alone will not do: limits that lift within a minute mention both.
	quotaSpent = anyOf(`insufficient[_ ](quota|balance|credits)`, `credit balance is too low`, `billing_error`,
		`billing_hard_limit`, `spend_limit_(reached|exceeded)`, `organization_usage_limit_exceeded`, `credit_balance_exhausted`,
		`reached your specified (workspace )?API usage limits`,
		`used all available credits`, `monthly spending limit`, `key limit exceeded`, `PerDay`)
	keyRefused = anyOf(`invalid_api_key`, `authentication_error`, `permission_error`, `API key not valid`, `incorrect API key`)
	flagged    = anyOf(`requires moderation`)
	badRequest = anyOf(`invalid_request_error`, `not_found_error`, `invalid_prompt`, `\w_policy\b`, `policy_violation`, `data_residency`)
	// staleReasoning is how Anthropic, Google and OpenAI refuse reasoning that is sent back.
	staleReasoning = anyOf(`signature`, `thinking.? blocks?`, `invalid_encrypted_content`, `encrypted content .*could not be`,
		`without its required`, `item with id .* not found`)
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)` + strings.Join(patterns, "|"))
}

// classify reads an error body. The status is 200 for an error that came in place of a reply.
func classify(status int, body string) *Error {
	detail := errorDetail(body)
	message := cmp.Or(detail.Str, detail.Get("message").String(), detail.Get("detail").String(), detail.Get("Message").Str,
		strings.TrimSpace(body), http.StatusText(status))
	// A router's own message says only that the provider behind it failed.
	if upstream := detail.Get("metadata.raw").String(); upstream != "" {
		message += ": " + upstream
	}
	if status == http.StatusOK {
		status = statusWithin(detail)
	}
	words := strings.Join([]string{
		detail.Get("code").String(), detail.Get("details.error_code").String(), detail.Get("type").String(), message,
		detail.Get("details.#.violations.#.quotaId").Raw,
	}, " ")
	failure := &Error{Kind: kindOf(status, words), Message: message}
	failure.StaleReasoning = failure.Kind == BadRequest && staleReasoning.MatchString(words)
	// Gemini asks for a wait here, and not in a header.
	failure.retryAfter, _ = time.ParseDuration(detail.Get("details.#(retryDelay).retryDelay").Str)
	if failure.Kind == ContextOverflow {
		failure.Window = cmp.Or(detail.Get("n_ctx").Int(), statedWindow(message))
	}
	return failure
}

// errorDetail finds the error, which may be wrapped in a list, an "error" field, both or neither.
func errorDetail(body string) gjson.Result {
	if !gjson.Valid(body) {
		return gjson.Result{}
	}
	detail := gjson.Parse(body)
	if detail.IsArray() {
		detail = detail.Get("0")
	}
	if inner := detail.Get("error"); inner.Type != gjson.Null {
		return inner
	}
	return detail
}

// statusWithin is the status that an error would have had, or zero if it does not say.
func statusWithin(detail gjson.Result) int {
	for _, field := range []string{"status_code", "code"} {
		if status := detail.Get(field).Int(); status >= 400 && status < 600 {
			return int(status)
		}
	}
	return 0
}

func kindOf(status int, words string) Kind {
	switch {
	case garbledCall.MatchString(words):
		return GarbledCall
	case status == http.StatusPaymentRequired || quotaSpent.MatchString(words):
		return QuotaSpent
	case neverFits.MatchString(words):
		return ContextOverflow
	case status == http.StatusTooManyRequests:
		return Unavailable
	case status == http.StatusRequestEntityTooLarge || contextOverflow.MatchString(words):
		return ContextOverflow
	case flagged.MatchString(words):
		return BadRequest
	case status == http.StatusUnauthorized || status == http.StatusForbidden || keyRefused.MatchString(words):
		return KeyRefused
	case status == 0 && badRequest.MatchString(words):
		return BadRequest
	case status == 0 || status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500:
		return Unavailable
	default:
		return BadRequest
	}
}
