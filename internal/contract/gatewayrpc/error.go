package gatewayrpc

import (
	"errors"
	"fmt"
	"net/http"
)

// These HTTP statuses are final. The client retries after any other failure.
const (
	// StatusRefused means that this request cannot be served, though others may be.
	StatusRefused = http.StatusUnprocessableEntity
	// StatusDismissed means that the run has ended, or belongs to another process.
	StatusDismissed = http.StatusGone
)

// Error is the gateway's answer to a request that it did not serve.
type Error struct {
	Status  int
	Message string
}

// Errorf returns an Error with a formatted message.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// HasStatus reports whether err is an Error with a status.
func HasStatus(err error, status int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == status
}
