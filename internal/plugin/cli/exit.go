package cli

import (
	"errors"
)

// Failure is the error of a command that had valid input and still did not succeed. Its exit status is 1.
// Any other error is taken for bad usage or a bad policy, and its exit status is 2.
type Failure struct{ error }

// Fail marks err as a Failure.
func Fail(err error) error { return Failure{err} }

func (f Failure) Unwrap() error { return f.error }

// badInput is an error in the user's input that only the cluster could reveal.
type badInput struct{ error }

// BadInput keeps Cluster.Use from marking err as a Failure.
func BadInput(err error) error { return badInput{err} }

// ErrDetached ends a command that the user interrupted. The command has already printed a message.
var ErrDetached = errors.New("detached")
