//go:build !linux

package seccomp

import "errors"

// Profile fails: the runtime's default profile is known only on Linux.
func Profile() ([]byte, error) {
	return nil, errors.New("the seccomp profile can only be built on Linux")
}
