package egress

import (
	"errors"
	"net"
	"strings"
	"syscall"
)

// ErrMetadata is the error of a dialer that has a MetadataGuard.
var ErrMetadata = errors.New("the address leads to a cloud's metadata service, which is never contacted")

// MetadataGuard is the Control of a dialer that the agent itself uses. It sees each address after the
// name is resolved and before it is dialled. isMetadata is host.IsMetadata, except in tests.
func MetadataGuard(isMetadata func(string) bool) func(network, address string, conn syscall.RawConn) error {
	return func(_, address string, _ syscall.RawConn) error {
		ip, _, err := net.SplitHostPort(address)
		if ip, _, _ = strings.Cut(ip, "%"); isMetadata(ip) {
			return ErrMetadata
		}
		return err
	}
}
