package egress

import (
	"errors"
	"net"
	"strings"
	"syscall"
)

// ErrMetadata is returned by a dialer with a MetadataGuard for the address of a cloud's metadata service.
var ErrMetadata = errors.New("the address leads to a cloud's metadata service, which is never contacted")

// MetadataGuard returns a net.Dialer.Control function that refuses cloud metadata services. It checks each address after the
// name is resolved and before the address is dialled. isMetadata is host.IsMetadata, except in tests.
func MetadataGuard(isMetadata func(string) bool) func(network, address string, conn syscall.RawConn) error {
	return func(_, address string, _ syscall.RawConn) error {
		ip, _, err := net.SplitHostPort(address)
		ip, _, _ = strings.Cut(ip, "%")
		if isMetadata(ip) {
			return ErrMetadata
		}
		return err
	}
}
