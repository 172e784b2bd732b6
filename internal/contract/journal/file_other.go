//go:build !linux

package journal

import (
	"errors"
	"os"
)

// Agents run only on Linux. Elsewhere journals are only read.

func tryLock(*os.File) bool { return true }

func allocate(*os.File, int64) error { return errors.ErrUnsupported }

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }
