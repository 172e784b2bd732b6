package egress

import (
	"cmp"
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
func (c *sessionProxy) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context()) // The checks may replace its path and its body.
	r, credential, err := c.checkRequest(request)
	if err != nil {
		return nil, c.abandon(request, r.target, err)
	}
	server, err := c.openFor(request, r)
	if err != nil {
		return nil, c.abandon(request, r.target, err)
	}
	response, err := c.send(outgoingRequest(request, r.target, credential), r, server)
	server.record.Credential = credential != nil
	if err != nil {
		_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
		if unverified {
			server.record.Credential = false
		} else if credential != nil { // The error may quote what the server sent.
			err = errors.New("no valid answer came")
		}
		err = fmt.Errorf("asking %s: %w", r.target, err)
		c.recorder.add(server.finish(err))
		return nil, err
	}

	// A copy of the response has no trailers, and no reference to the request that holds the credential.
	cleaned := &http.Response{
		Status: response.Status, StatusCode: response.StatusCode, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: withoutHopByHop(response.Header), ContentLength: response.ContentLength, Body: response.Body, Request: request,
	}
	if credential != nil {
		err = maskResponse(cleaned, credential)
	}
	finish := sync.OnceFunc(func() {
		c.recorder.add(server.finish(err))
		_ = response.Body.Close()
		c.responses.Delete(cleaned)
	})
	c.responses.Store(cleaned, finish)
	if err != nil {
		finish()
		return nil, err
	}
	cleaned.Body = recordedBody{cleaned.Body, finish}
	return cleaned, nil
}

// abandon records a request that was not sent, closes its body as a RoundTripper must, and returns err.
func (c *sessionProxy) abandon(request *http.Request, t target, err error) error {
	if request.Body != nil {
		_ = request.Body.Close()
	}
	c.recorder.add(t.failed(err))
	return err
}

// recordedBody records the connection when the response's body is closed.
type recordedBody struct {
	io.Reader
	finish func()
}

func (b recordedBody) Close() error {
	b.finish()
	return nil
}

// checkRequest makes all the checks on a request. Even on an error, the route's target is set for the record.
func (c *sessionProxy) checkRequest(request *http.Request) (route, *Credential, error) {
	scheme := request.URL.Scheme
	if defaultPorts[scheme] == "" {
		return route{}, nil, refusalError("the proxy needs a whole http or https URL")
	}
	t, err := targetOf(request.URL)
	targetOnly := route{target: t}
	if err != nil {
		return targetOnly, nil, err
	}
	decision, err := c.decideRequest(request, t)
	if err != nil {
		return targetOnly, nil, err
	}
	// TRACE and TRACK echo the credential, and CONNECT would open a tunnel that nobody checks.
	if method := strings.ToUpper(request.Method); slices.Contains([]string{"TRACE", "TRACK", "CONNECT"}, method) {
		return targetOnly, nil, refuse("%s is not passed on to %s", method, t)
	}
	if scheme == "http" && decision.NoPlainHTTP {
		return targetOnly, nil, refuse("%s is not reached over plain HTTP: use https", t)
	}
	r, err := c.planRoute(request.Context(), scheme, t, decision.Exact)
	switch {
	case err != nil:
		return targetOnly, nil, err
	case decision.Credential == nil || redirectedFromElsewhere(request, t):
		return r, nil, nil
	case scheme == "http" && r.mayBePublic():
		return targetOnly, nil, refuse("the credential for %s is not sent in the clear: use https", t)
	}
	return r, decision.Credential, nil
}

// decideRequest asks the policy about a request. If the policy judges its path, the request gets the path that was judged.
func (c *sessionProxy) decideRequest(request *http.Request, t target) (Decision, error) {
	decision, err := c.judgeRequest(request, t)
	if err != nil || !decision.ByMethod || !mayOverrideInBody(request) {
		return decision, err
	}
	if err := checkBody(request); err != nil {
		return Decision{}, err
	}
	// The client may have held its body back until the policy had changed.
	return c.judgeRequest(request, t)
}

func (c *sessionProxy) judgeRequest(request *http.Request, t target) (Decision, error) {
	decision, err := c.checkPolicy(request.Context(), t)
	if err != nil || decision.ForRequest == nil {
		return decision, err
	}
	judged := decision.ForRequest(cmp.Or(request.Method, http.MethodGet), request.URL.EscapedPath())
	if judged.Refusal != "" {
		return Decision{}, refusalError(judged.Refusal)
	}
	request.URL.Path, err = url.PathUnescape(judged.Path)
	request.URL.RawPath, decision.Credential = judged.Path, judged.Credential
	return decision, cmp.Or(err, checkOverrides(request))
}

// redirectedFromElsewhere reports whether another host redirected an http.Client to t. That host must not be able to choose
// a request that carries t's credential.
func redirectedFromElsewhere(request *http.Request, t target) bool {
	for hop := request.Response; hop != nil; hop = hop.Request.Response {
		if from, _ := targetOf(hop.Request.URL); from.host != t.host {
			return true
		}
	}
	return false
}

// forwardedByUpstream reports whether the upstream proxy gets the request itself, instead of a CONNECT. Many proxies refuse
// a tunnel to port 80.
func forwardedByUpstream(request *http.Request, r route) bool {
	return r.byName && request.URL.Scheme == "http"
}

func (c *sessionProxy) openFor(request *http.Request, r route) (*serverConn, error) {
	if !forwardedByUpstream(request, r) {
		return c.open(request.Context(), r)
	}
	conn, err := c.dialUpstream(request.Context(), r.upstream)
	if err != nil {
		return nil, err
	}
	return r.newServerConn(conn, ""), nil
}

// send sends a request over an open connection. For https, it verifies the server's certificate.
func (c *sessionProxy) send(request *http.Request, r route, server *serverConn) (*http.Response, error) {
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return server, nil },
		TLSClientConfig:        &tls.Config{RootCAs: c.config.RootCAs},
		TLSHandshakeTimeout:    setupTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableKeepAlives:      true,
		DisableCompression:     true,
	}
	if forwardedByUpstream(request, r) { // The connection already has any TLS that the upstream proxy needs.
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: r.upstream.Host, User: r.upstream.User})
	}
	return transport.RoundTrip(request)
}

// outgoingRequest builds a new request, so that no field can name a host other than the checked target.
func outgoingRequest(in *http.Request, t target, credential *Credential) *http.Request {
	out := &http.Request{
		Method: in.Method,
		URL: &url.URL{
			Scheme: in.URL.Scheme, Host: strings.TrimSuffix(t.String(), ":"+defaultPorts[in.URL.Scheme]),
			Path: in.URL.Path, RawPath: in.URL.RawPath, RawQuery: in.URL.RawQuery,
		},
		Header: withoutHopByHop(in.Header), Body: in.Body, ContentLength: in.ContentLength,
	}
	if credential != nil {
		// The proxy could not mask the secret in a compressed or partial response.
		out.Header.Set("Accept-Encoding", "identity")
		out.Header.Del("Range")
		out.Header.Set(credential.Header, credential.Value)
	}
	return out.WithContext(in.Context())
}

// withoutHopByHop returns a copy of header without the hop-by-hop headers.
func withoutHopByHop(header http.Header) http.Header {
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
