package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// RoundTrip sends one request on a connection of its own. It never follows a redirect.
func (c *call) RoundTrip(request *http.Request) (*http.Response, error) {
	r, credential, err := c.admit(request)
	var server *link
	if err == nil {
		server, err = c.openFor(request, r)
	}
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		c.ledger.add(r.failed(err))
		return nil, err
	}
	response, err := c.exchange(outgoing(request, r.target, credential), r, server)
	server.record.Credential = credential != nil
	if err != nil {
		_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
		if unverified {
			server.record.Credential = false
		} else if credential != nil { // The error may quote what the server sent.
			err = errors.New("no valid answer came")
		}
		err = fmt.Errorf("asking %s: %w", r.target, err)
		c.ledger.add(server.finish(err))
		return nil, err
	}

	// A new response has no trailers, and does not lead back to the request with the credential.
	answer := &http.Response{
		Status: response.Status, StatusCode: response.StatusCode, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: endToEnd(response.Header), ContentLength: response.ContentLength, Body: response.Body, Request: request,
	}
	if credential != nil {
		err = conceal(answer, credential)
	}
	finish := sync.OnceFunc(func() {
		c.ledger.add(server.finish(err))
		_ = response.Body.Close()
	})
	if err != nil {
		finish()
		return nil, err
	}
	answer.Body = body{answer.Body, finish}
	return answer, nil
}

type body struct {
	io.Reader
	finish func()
}

func (b body) Close() error {
	b.finish()
	return nil
}

// admit makes all the checks on a request. The route names the target even if they fail.
func (c *call) admit(request *http.Request) (route, *Credential, error) {
	scheme := request.URL.Scheme
	if defaultPorts[scheme] == "" {
		return route{}, nil, refusal("the proxy needs a whole http or https URL")
	}
	t, err := targetOf(request.URL)
	none := route{target: t}
	if err != nil {
		return none, nil, err
	}
	decision, err := c.permit(t)
	if err != nil {
		return none, nil, err
	}
	// TRACE and TRACK echo the credential, and CONNECT would open a tunnel that nobody checks.
	if method := strings.ToUpper(request.Method); slices.Contains([]string{"TRACE", "TRACK", "CONNECT"}, method) {
		return none, nil, refuse("%s is not passed on to %s", method, t)
	}
	if scheme == "http" && decision.NoPlainHTTP {
		return none, nil, refuse("%s is not reached over plain HTTP: use https", t)
	}
	r, err := c.plan(request.Context(), scheme, t, decision.Exact)
	switch {
	case err != nil:
		return none, nil, err
	case decision.Credential == nil || redirectedFromElsewhere(request, t):
		return r, nil, nil
	case scheme == "http" && r.mayBePublic():
		return none, nil, refuse("the credential for %s is not sent in the clear: use https", t)
	}
	return r, decision.Credential, nil
}

// redirectedFromElsewhere reports whether an http.Client was sent here by another host, which must
// not get to choose what is done with this one's credential.
func redirectedFromElsewhere(request *http.Request, t target) bool {
	for hop := request.Response; hop != nil; hop = hop.Request.Response {
		if from, _ := targetOf(hop.Request.URL); from.host != t.host {
			return true
		}
	}
	return false
}

// relayed reports whether the upstream proxy is handed the request itself. Many open no tunnel to port 80.
func relayed(request *http.Request, r route) bool { return r.byName && request.URL.Scheme == "http" }

func (c *call) openFor(request *http.Request, r route) (*link, error) {
	if !relayed(request, r) {
		return c.open(request.Context(), r)
	}
	conn, err := c.dialUpstream(request.Context(), r.upstream)
	if err != nil {
		return nil, err
	}
	return r.link(conn, ""), nil
}

// exchange speaks HTTP on a link, and verifies the server's certificate where that is https.
func (c *call) exchange(request *http.Request, r route, server *link) (*http.Response, error) {
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return server, nil },
		TLSClientConfig:        &tls.Config{RootCAs: c.config.RootCAs},
		TLSHandshakeTimeout:    greetTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableKeepAlives:      true,
		DisableCompression:     true,
	}
	if relayed(request, r) { // The link already has any TLS that the proxy needs.
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: r.upstream.Host, User: r.upstream.User})
	}
	return transport.RoundTrip(request)
}

// outgoing builds the request anew, so that it can name no host but the one that was checked.
func outgoing(in *http.Request, t target, credential *Credential) *http.Request {
	out := &http.Request{
		Method: in.Method,
		URL: &url.URL{
			Scheme: in.URL.Scheme, Host: strings.TrimSuffix(t.String(), ":"+defaultPorts[in.URL.Scheme]),
			Path: in.URL.Path, RawPath: in.URL.RawPath, RawQuery: in.URL.RawQuery,
		},
		Header: endToEnd(in.Header), Body: in.Body, ContentLength: in.ContentLength,
	}
	if credential != nil {
		// The secret could not be recognised in an answer that is compressed, or comes in parts.
		out.Header.Set("Accept-Encoding", "identity")
		out.Header.Del("Range")
		out.Header.Set(credential.Header, credential.Value)
	}
	return out.WithContext(in.Context())
}

// endToEnd returns the headers that are not meant for one connection only.
func endToEnd(header http.Header) http.Header {
	kept := make(http.Header, len(header))
	maps.Copy(kept, header)
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		kept.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{
		"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
		"TE", "Trailer", "Transfer-Encoding", "Upgrade",
	} {
		kept.Del(name)
	}
	return kept
}
