package client

import (
	"errors"
	"strings"
)

// commandError ends with advice to run a command.
type commandError struct {
	error
	advice string
}

func (e commandError) Error() string { return e.error.Error() + "; " + e.advice }

// WithoutCommand returns an error's message for a person who has no terminal.
func WithoutCommand(err error) string {
	if command := (commandError{}); errors.As(err, &command) {
		return strings.Replace(err.Error(), "; "+command.advice, "", 1)
	}
	return err.Error()
}
