// Package egress is the only way from a tool to the network: an HTTP proxy that asks about each
// host, checks the address that it dials, adds credentials and records each connection.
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
	// Resolver is the system's if nil.
	Resolver Resolver
	// Dial is the system's if nil. Only the upstream proxy is ever dialled by name.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Upstream returns the cluster's own proxy for a URL, or nil for none. It may be nil.
	Upstream func(*url.URL) (*url.URL, error)
	// RootCAs verify servers. They are the system's if nil.
	RootCAs *x509.CertPool
}

// Session is the policy and the journal of one call.
type Session struct {
	// Decide is asked, with a normalized host, for each connection and for each request that the
	// proxy can read. It is called concurrently.
	Decide func(host string, port int) Decision
	// Record is told of each refusal, and of each connection when it ends, one at a time.
	Record func(Connection)
}

// Decision is what the policy says about a host and port.
type Decision struct {
	Allowed bool
	// Reason is what the client is told of a refusal. If empty, it is told to add the host to network.allow.
	Reason string
	// Exact says that the policy names the host without a wildcard.
	Exact bool
	// Credential is added to each request.
	Credential *Credential
	// NoPlainHTTP refuses a request for an http URL, whatever its port.
	NoPlainHTTP bool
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
	// Omitted is set, alone, in a session's last record: so many more were not recorded.
	Omitted int
}
