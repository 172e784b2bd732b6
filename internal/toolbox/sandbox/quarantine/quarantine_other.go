//go:build !linux

package quarantine

import (
	"errors"
	"io/fs"
)

// Processes run only on Linux, so on other systems there is nothing to unlock or to set aside.

func (*Mover) withDir(string, func(fs.FileInfo, func(fs.FileMode) error)) {}

func (*Mover) rename(_, _ string) error { return errors.ErrUnsupported }
