package runtemplate

import (
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// format is a value of the keyword format. example is a text that fits, for errors.
type format struct {
	example string
	fits    func(value string) bool
}

var (
	uuidText = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	// uriText has the characters of RFC 3986. url.Parse also takes spaces and quotes.
	uriText = regexp.MustCompile(`^[\w.~:/?#\[\]@!$&'()*+,;=%-]+$`)
	// hostText keeps out letters that only become ASCII in lower case.
	hostText = regexp.MustCompile(`^[A-Za-z0-9.-]+$`)
)

// formats are the formats that are enforced. Any other is refused.
var formats = map[string]format{
	"date":      {"2030-01-31", isTime(time.DateOnly)},
	"date-time": {"2030-01-31T09:00:00Z", isTime(time.RFC3339)},
	"email":     {"ann@example.com", isEmail},
	"hostname":  {"www.example.com", isHostname},
	"ipv4":      {"192.0.2.1", isAddress(netip.Addr.Is4)},
	"ipv6":      {"2001:db8::1", isAddress(netip.Addr.Is6)},
	"uri":       {"https://example.com/page", isURI},
	"uuid":      {"123e4567-e89b-12d3-a456-426614174000", uuidText.MatchString},
}

func isTime(layout string) func(string) bool {
	return func(value string) bool {
		_, err := time.Parse(layout, value)
		return err == nil
	}
}

func isAddress(isVersion func(netip.Addr) bool) func(string) bool {
	return func(value string) bool {
		address, err := netip.ParseAddr(value)
		return err == nil && address.Zone() == "" && isVersion(address)
	}
}

func isEmail(value string) bool {
	address, err := mail.ParseAddress(value)
	return err == nil && address.Address == value
}

func isHostname(value string) bool {
	return hostText.MatchString(value) && len(validation.IsDNS1123Subdomain(strings.ToLower(value))) == 0
}

func isURI(value string) bool {
	address, err := url.Parse(value)
	return err == nil && address.IsAbs() && uriText.MatchString(value)
}
