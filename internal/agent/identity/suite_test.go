package identity_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/identity"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

func TestIdentity(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Identity")
}

const (
	issuer  = "https://cluster.example"
	subject = "system:serviceaccount:team:models"
)

var clusterKey *rsa.PrivateKey

var _ = BeforeSuite(func() { clusterKey = must(rsa.GenerateKey(rand.Reader, 2048)) })

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

// clouds stands in for every host of the three clouds, on one TLS server on loopback.
type clouds struct {
	transport *http.Transport
	tokens    fstest.MapFS

	// mu is held while a request is served.
	mu sync.Mutex
	// trusted is the subject that the token servers accept, and lifetime that of what they issue.
	trusted  string
	lifetime time.Duration
	// instead, if set, answers in place of the servers.
	instead http.HandlerFunc

	hosts     []string
	headers   []http.Header
	presented []string
	// issued maps each access token or session token to what it is good for.
	issued map[string]string
}

func newClouds() *clouds {
	c := &clouds{tokens: fstest.MapFS{}, trusted: subject, lifetime: time.Hour, issued: map[string]string{}}
	mux := http.NewServeMux()
	c.serveAWS(mux)
	c.serveGoogle(mux)
	c.serveAzure(mux)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hosts, c.headers = append(c.hosts, r.Host), append(c.headers, r.Header)
		if c.instead != nil {
			c.instead(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(GinkgoWriter, "", 0)
	server.StartTLS()
	DeferCleanup(server.Close)
	c.transport = server.Client().Transport.(*http.Transport)
	c.transport.TLSClientConfig.ServerName = "example.com" // the name in httptest's certificate
	c.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return c
}

// set changes the servers' settings between requests.
func (c *clouds) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// project writes a new token for an audience, as a kubelet does.
func (c *clouds) project(audience string) string {
	token := must(jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: issuer, Subject: subject, Audience: []string{audience}, ID: rand.Text(), ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).SignedString(clusterKey))
	c.tokens[podlayout.IdentityToken(audience)] = &fstest.MapFile{Data: []byte(token)}
	return token
}

// accepts checks a token's signature, issuer, subject, audience and expiry.
func (c *clouds) accepts(token, audience string) bool {
	c.presented = append(c.presented, token)
	_, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return &clusterKey.PublicKey, nil },
		jwt.WithIssuer(issuer), jwt.WithSubject(c.trusted), jwt.WithAudience(audience), jwt.WithExpirationRequired())
	return err == nil
}

func (c *clouds) issue(goodFor string) string {
	token := rand.Text()
	c.issued[token] = goodFor
	return token
}

// bearerOf returns what the access token of a request is good for.
func (c *clouds) bearerOf(r *http.Request) string {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return c.issued[token]
}

// serveBearer serves a model that wants an access token, and answers with what that token is good for.
func (c *clouds) serveBearer(w http.ResponseWriter, r *http.Request) {
	if c.bearerOf(r) == "" {
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = io.WriteString(w, c.bearerOf(r))
}

func (c *clouds) hostsAsked() []string { return slices.Compact(slices.Clone(c.hosts)) }

func answer(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// client asks one model.
type client struct {
	*identity.Signer
	baseURL   string
	transport http.RoundTripper
}

func (c *clouds) clientOf(modelYAML string) client {
	GinkgoHelper()
	var m v1alpha1.Model
	Expect(yaml.UnmarshalStrict([]byte(modelYAML), &m)).To(Succeed())
	config := identity.Config{Model: m, Namespace: "team", Run: strings.Repeat("r", 63), Tokens: c.tokens, Transport: c.transport}
	return client{must(identity.New(config)), m.BaseURL, c.transport}
}

const body = `{"messages": ["<héllo>"]}`

func post(url string) *http.Request {
	req := must(http.NewRequest(http.MethodPost, url, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	return req
}

// ask sends a signed request, which must be accepted, and returns whom the model's server took it to be from.
func (c client) ask() (string, error) {
	GinkgoHelper()
	req := post(c.baseURL + "/model/a.b-v1:0/invoke")
	if _, err := c.Sign(req, []byte(body)); err != nil {
		return "", err
	}
	resp, err := c.transport.RoundTrip(req)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = resp.Body.Close() }()
	Expect(resp).To(HaveHTTPStatus(http.StatusOK))
	return string(must(io.ReadAll(resp.Body))), nil
}
