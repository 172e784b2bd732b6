package model

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// codeFields are the fields of an error that hold a machine-readable name, as gjson paths.
var codeFields = []string{
	"code", "type", "param", // most servers
	"details.error_code",                                 // Anthropic
	"details.#.reason", "details.#.violations.#.quotaId", // Gemini, Vertex
	"metadata.error_type", // OpenRouter
}

// classify turns an error body into an Error. The status is 200 for an error that came in place of a reply.
func classify(status int, body string) *Error {
	detail := errorDetail(body)
	message := cmp.Or(detail.Str, detail.Get("message").String(), detail.Get("detail").String(), detail.Get("Message").Str,
		strings.TrimSpace(body), http.StatusText(status))
	// OpenRouter's own message says only that the provider behind it failed.
	if upstream := detail.Get("metadata.raw").String(); upstream != "" {
		message += ": " + upstream
	}
	if status == http.StatusOK {
		status = embeddedStatus(detail)
	}
	found := symptomsOf(detail, message)
	failure := &Error{Kind: kindOf(status, found), Message: message, symptoms: found}
	failure.StaleReasoning = failure.Kind == BadRequest && found.has(staleReasoning)
	// Gemini asks for a wait in the body, and not in a header.
	failure.retryAfter, _ = time.ParseDuration(detail.Get("details.#(retryDelay).retryDelay").Str)
	if failure.Kind == ContextOverflow {
		failure.Window = cmp.Or(detail.Get("n_ctx").Int(), statedWindow(message))
	}
	return failure
}

// symptomsOf searches an error's codes and its message as one text. Some servers put a sentence in place of a code, and
// gateways such as LiteLLM and OpenRouter quote the provider's code in a message of their own.
func symptomsOf(detail gjson.Result, message string) (found symptom) {
	text := strings.ToLower(message)
	for _, field := range codeFields {
		text += " " + strings.ToLower(detail.Get(field).String())
	}
	for code, s := range errorCodes {
		if strings.Contains(text, code) {
			found |= s
		}
	}
	for s, pattern := range phrasePatterns() {
		if pattern.MatchString(text) {
			found |= s
		}
	}
	return found
}

// statedWindow returns the context window that an error message gives, or zero.
func statedWindow(message string) int64 {
	match := phrasePatterns()[statesWindow].FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	window, err := strconv.ParseInt(strings.ReplaceAll(cmp.Or(match[1:]...), ",", ""), 10, 32)
	if err != nil {
		return 0
	}
	return window
}

// errorDetail returns the error object of a body. Servers may wrap the object in a list, an "error" field, or both.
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

// embeddedStatus returns the HTTP status that an error object states, or zero.
func embeddedStatus(detail gjson.Result) int {
	for _, field := range []string{"status_code", "code"} {
		if status := detail.Get(field).Int(); status >= 400 && status < 600 {
			return int(status)
		}
	}
	return 0
}

// kindOf puts most symptoms ahead of the status, because servers disagree on statuses. A status of zero is unknown.
func kindOf(status int, found symptom) Kind {
	switch {
	case found.has(garbledCall):
		return GarbledCall
	case status == http.StatusPaymentRequired || found.has(quotaSpent):
		return QuotaSpent
	case found.has(overRateLimit):
		return ContextOverflow
	case status == http.StatusTooManyRequests:
		return Unavailable
	case status == http.StatusRequestEntityTooLarge || found.has(contextOverflow):
		return ContextOverflow
	case found.has(moderated):
		return BadRequest
	case status == http.StatusUnauthorized || status == http.StatusForbidden || found.has(keyRefused):
		return KeyRefused
	case status == 0 && found.has(invalidRequest):
		return BadRequest
	case status == 0 || status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500:
		return Unavailable
	default:
		return BadRequest
	}
}
