package model

import (
	"errors"
	"fmt"
	"time"
)

// Kind classifies a failure by what the caller can do about it.
type Kind string

// The kinds of failure.
const (
	// KeyRefused means that the key is missing, wrong, or not allowed to use the model.
	KeyRefused Kind = "KeyRefused"
	// QuotaSpent means that the account is out of credit; waiting a few minutes will not help.
	QuotaSpent Kind = "QuotaSpent"
	// ContextOverflow means that the conversation is too long for the model.
	ContextOverflow Kind = "ContextOverflow"
	// GarbledCall means that the server could not parse the model's tool call. The model may try again.
	GarbledCall Kind = "GarbledCall"
	// BadRequest means that the same request would fail again, as for an unknown model.
	BadRequest Kind = "BadRequest"
	// Unavailable means that the server was unreachable or overloaded, or dropped the connection, on every attempt.
	Unavailable Kind = "Unavailable"
)

// Error is a failed request. It never holds the API key.
type Error struct {
	Kind Kind
	// Status is the HTTP status of the response, or zero if there was none.
	Status int
	// Message is the cause, on one line of bounded length. It quotes the server's message if there is one.
	Message string
	// Window is the model's context window in tokens if a ContextOverflow states it, and otherwise zero.
	Window int64
	// StaleReasoning marks a BadRequest that rejects the model's earlier reasoning. A reasoning signature may be valid only
	// for its original conversation or account, so the request may succeed without the reasoning.
	StaleReasoning bool

	symptoms   symptom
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
