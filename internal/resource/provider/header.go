package provider

import (
	"slices"
	"strings"
)

// The headers that carry a key.
const (
	BearerHeader    = "Authorization"
	anthropicHeader = "X-Api-Key"
	googleHeader    = "X-Goog-Api-Key"
)

var (
	keyHeaders = []string{BearerHeader, anthropicHeader, googleHeader, "Api-Key"}
	// reservedHeaders are set by HTTP, by an API, or by a signature.
	reservedHeaders = []string{
		"Accept-Encoding", "Anthropic-Version", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host",
		"Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade",
		"X-Amz-Content-Sha256", "X-Amz-Date", "X-Amz-Security-Token",
	}
)

// CarriesKey reports whether a server may read an API key from the header.
func CarriesKey(header string) bool { return containsHeader(keyHeaders, header) }

// IsReserved reports whether a request would break if a user set the header.
func IsReserved(header string) bool { return containsHeader(reservedHeaders, header) }

// containsHeader ignores letter case and treats "_" as "-", as some servers do.
func containsHeader(names []string, header string) bool {
	header = strings.ReplaceAll(header, "_", "-")
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, header) })
}

// KeyHeaders returns the headers that may carry the API key, the likeliest first. A request uses only one of them, as
// Bedrock refuses a request with two.
func (p Provider) KeyHeaders(baseURL string) []string {
	switch {
	case p.KeyHeader != "":
		return []string{p.KeyHeader}
	case p.API != Messages:
		return []string{BearerHeader}
	case p.Name == "anthropic" && p.isOwnAddress(baseURL), p.Name == Azure:
		return []string{anthropicHeader}
	case p.Name == "anthropic":
		return []string{anthropicHeader, BearerHeader}
	default:
		return []string{BearerHeader, anthropicHeader}
	}
}
