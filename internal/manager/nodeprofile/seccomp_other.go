//go:build !linux

package nodeprofile

import "errors"

// Seccomp fails: the runtime's default profile is known only on Linux.
func Seccomp() ([]byte, error) {
	return nil, errors.New("the seccomp profile can only be built on Linux")
}
