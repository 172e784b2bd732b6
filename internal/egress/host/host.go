// Package host normalizes host names and addresses, so that a policy and the proxy agree on what a host is.
package host

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const maxName = 253

var (
	// Real hosts have underscores, and hyphens in any position, so names accepts them. label rejects other characters.
	names = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	label = regexp.MustCompile(`^[a-z0-9_-]{1,63}$`)
	// Some resolvers read a name that ends in a number as an address.
	number = regexp.MustCompile(`^([0-9]+|0x[0-9a-f]*)$`)
)

// Normalize returns a name in lower-case ASCII without a trailing dot, or an IP address in
// canonical form without brackets. It refuses zones, and IPv4 in any but the dotted decimal spelling.
func Normalize(host string) (string, error) {
	if len(host) > 4*maxName {
		return "", fmt.Errorf("a host name has at most %d characters", maxName)
	}
	if strings.Contains(host, ":") {
		return normalizeIPv6(host)
	}
	if !utf8.ValidString(host) {
		return "", fmt.Errorf("%q is not a host name: it is not UTF-8", host)
	}
	name, err := names.ToASCII(host)
	if err != nil {
		return "", fmt.Errorf("%q is not a host name: %w", host, err)
	}
	name = strings.TrimSuffix(name, ".")
	if len(name) > maxName {
		return "", fmt.Errorf("a host name has at most %d characters", maxName)
	}
	labels := strings.Split(name, ".")
	for _, part := range labels {
		if !label.MatchString(part) {
			return "", fmt.Errorf("%q is not a host name: each part between dots must be 1 to 63 letters, digits, hyphens or underscores", host)
		}
	}
	if number.MatchString(labels[len(labels)-1]) {
		if _, err := netip.ParseAddr(name); err != nil {
			return "", fmt.Errorf("%q is not a host name: write an IPv4 address as four decimal numbers without leading zeros", host)
		}
	}
	return name, nil
}

func normalizeIPv6(host string) (string, error) {
	bare := host
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		bare = host[1 : len(host)-1]
	}
	addr, err := netip.ParseAddr(bare)
	if err != nil || addr.Zone() != "" {
		return "", fmt.Errorf("%q is not a host name or an IP address: leave out any scheme, port or zone", host)
	}
	return addr.Unmap().String(), nil
}
