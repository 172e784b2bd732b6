//go:build !linux

package runaway

import (
	"context"
	"errors"
)

// Without Linux no process runs, so there is nothing to measure.

func freeBytes(string) int64 { return 0 }

func walk(context.Context, []string, func(file)) {}

func remove(file) error { return errors.ErrUnsupported }
