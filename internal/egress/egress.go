// Package egress is the only way from a tool to the network: an HTTP proxy that checks each host against the policy, checks
// the address that it dials, adds credentials and records each connection. The package also has the guards and helpers that
// Gatehouse's own HTTP clients share.
package egress

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"net"
	"net/netip"
	"net/url"
)

// Resolver looks names up. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Config says how a Proxy reaches the network.
type Config struct {
	// Resolver defaults to the system's resolver.
	Resolver Resolver
	// Dial defaults to the system's dialer. It gets a host name only for the upstream proxy, and otherwise an IP address.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Upstream returns the cluster's own proxy for a URL, or nil for none. It may be nil.
	Upstream func(*url.URL) (*url.URL, error)
	// RootCAs verify servers' certificates. They default to the system's CAs.
	RootCAs *x509.CertPool
}

// Session connects the proxy to the policy and the journal of one tool call.
type Session struct {
	// Decide is called with a normalized host for each connection, and for each request that the proxy can read. It is called
	// concurrently, and may wait until ctx ends.
	Decide func(ctx context.Context, host string, port int) Decision
	// Record is called for each refusal, and for each connection when the connection ends. It is never called concurrently.
	Record func(Connection)
}

// Decision is what the policy says about a host and port.
type Decision struct {
	Allowed bool
	// Reason explains a refusal to the client. If it is empty, the client is told to add the host to network.allow.
	Reason string
	// Exact says that the policy names the host without a wildcard.
	Exact bool
	// Credential is added to each request.
	Credential *Credential
	// NoPlainHTTP refuses a request for an http URL, whatever its port.
	NoPlainHTTP bool
	// ForRequest is set if the host's requests are judged one by one. The proxy then reads each, and takes its credential from here.
	ForRequest func(method, escapedPath string) RequestDecision
	// ByMethod says that the method matters to ForRequest.
	ByMethod bool
}

// RequestDecision is what the policy says about one request to an allowed host.
type RequestDecision struct {
	// Refusal explains a refusal to the client. It is empty if the request is allowed.
	Refusal string
	// Path is the percent-encoded path that was judged, which is sent in place of the client's.
	Path       string
	Credential *Credential
}

// Credential is a header that tools must not see.
type Credential struct {
	Header string
	Value  string
	// Secret is the part of Value, before any encoding, to mask in responses.
	Secret string
}

// Bearer returns the credential that sends a token as the Authorization header.
func Bearer(token string) *Credential {
	return &Credential{Header: "Authorization", Value: "Bearer " + token, Secret: token}
}

// Basic returns the credential of HTTP basic authentication.
func Basic(user, password string) *Credential {
	return &Credential{Header: "Authorization", Value: "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)), Secret: password}
}

// Connection is the record of one connection or refusal.
type Connection struct {
	Host string
	Port int
	// Address is the IP address that was dialled, if one was.
	Address string
	// Refused says why the connection was refused, or could not be made.
	Refused string
	// Credential says that a credential was sent.
	Credential bool
	// Sent and Received count the bytes to and from the host.
	Sent, Received int64
	// Omitted counts the connections that were not recorded. Only a session's last record has it, with no other field set.
	Omitted int
}
