package model

import (
	"errors"
	"fmt"
	"time"
)

// Kind sorts failures by what the caller can do about them.
type Kind string

// The kinds of failure.
const (
	// KeyRefused means that the key is missing, wrong, or not allowed to use the model.
	KeyRefused Kind = "KeyRefused"
	// QuotaSpent means that the account is out of credit; waiting a few minutes will not help.
	QuotaSpent Kind = "QuotaSpent"
	// ContextOverflow means that the conversation is too long for the model.
	ContextOverflow Kind = "ContextOverflow"
	// GarbledCall means that the server could not parse a call of the model's, which may try again.
	GarbledCall Kind = "GarbledCall"
	// BadRequest means that the same request would fail again, as for an unknown model.
	BadRequest Kind = "BadRequest"
	// Unavailable means that the server was unreachable, overloaded or broke off, retries included.
	Unavailable Kind = "Unavailable"
)

// Error is a failed request. It never holds the API key.
type Error struct {
	Kind Kind
	// Status is the HTTP status of the response, or zero if there was none.
	Status int
	// Message is the cause, in the server's words where it gave any, on one bounded line.
	Message string
	// Window is the model's limit in tokens, where a ContextOverflow states it, and otherwise zero.
	Window int64
	// StaleReasoning marks a BadRequest that is about the model's earlier reasoning. A signature may hold only for
	// the conversation or the account that it was made in, so the request may succeed without that reasoning.
	StaleReasoning bool

	retryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("%s: %s", e.Kind, e.Message)
	}
	return fmt.Sprintf("%s (HTTP %d): %s", e.Kind, e.Status, e.Message)
}

func isKind(err error, kind Kind) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == kind
}
