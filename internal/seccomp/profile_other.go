//go:build !linux

package seccomp

import "errors"

// Profile fails: the profile depends on the architecture and kernel of the node that it is built on.
func Profile() ([]byte, error) {
	return nil, errors.New("the seccomp profile can only be built on Linux")
}
