package signin

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/transport"

	"gatehouse.dev/gatehouse/internal/text"
)

const providerTimeout = 15 * time.Second

// Provider says how to reach an OpenID Connect provider.
type Provider struct {
	Issuer, ClientID string
	// SecretFile is read at each use, so that the secret can be rotated. Without it the console is a public client.
	SecretFile string
	// CAFile, if set, replaces the system's authorities.
	CAFile string
	Scopes []string
}

// providerClient talks to a provider. It finds the provider's endpoints on first use, so the provider may be down at first.
type providerClient struct {
	Provider
	redirectURL string
	http        *http.Client

	discovery  singleflight.Group
	discovered atomic.Pointer[oidc.Provider]
}

func newProviderClient(p Provider, redirectURL string) (*providerClient, error) {
	if !slices.Contains(p.Scopes, oidc.ScopeOpenID) {
		p.Scopes = append([]string{oidc.ScopeOpenID}, p.Scopes...)
	}
	var config transport.Config
	if p.CAFile != "" {
		authorities, err := readText(p.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--oidc-ca-file: %w", err)
		}
		config.TLS.CAData = []byte(authorities)
		if !x509.NewCertPool().AppendCertsFromPEM(config.TLS.CAData) {
			return nil, fmt.Errorf("--oidc-ca-file: %s has no certificate in PEM format", p.CAFile)
		}
	}
	roundTripper, err := transport.New(&config)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection to %s: %w", p.Issuer, err)
	}
	c := &providerClient{Provider: p, redirectURL: redirectURL, http: &http.Client{Transport: roundTripper, Timeout: providerTimeout}}
	if _, err := c.secret(); err != nil {
		return nil, err
	}
	return c, nil
}

// readText returns a file's text without the line break that editors and echo add.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	content, err := text.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if content = strings.TrimSpace(content); content == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return content, nil
}

func (c *providerClient) secret() (string, error) {
	if c.SecretFile == "" {
		return "", nil
	}
	secret, err := readText(c.SecretFile)
	if err != nil {
		return "", fmt.Errorf("reading the client secret: %w", err)
	}
	return secret, nil
}

// discover shares one request among all who wait, so that visitors cannot flood a provider that is down.
func (c *providerClient) discover() (*oidc.Provider, error) {
	if found := c.discovered.Load(); found != nil {
		return found, nil
	}
	_, err, _ := c.discovery.Do("", func() (any, error) {
		found, err := oidc.NewProvider(oidc.ClientContext(context.Background(), c.http), c.Issuer)
		if err != nil {
			return nil, fmt.Errorf("reading the configuration of %s: %w", c.Issuer, err)
		}
		c.discovered.Store(found)
		return found, nil
	})
	return c.discovered.Load(), err
}

func (c *providerClient) config(found *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{ClientID: c.ClientID, Endpoint: found.Endpoint(), RedirectURL: c.redirectURL, Scopes: c.Scopes}
}

// authURL returns the provider's page that goes on with an attempt.
func (c *providerClient) authURL(a attempt) (string, error) {
	found, err := c.discover()
	if err != nil {
		return "", err
	}
	return c.config(found).AuthCodeURL(a.state, oidc.Nonce(a.nonce), oauth2.S256ChallengeOption(a.verifier)), nil
}

// grant is what the provider gave for a code. Its ID token is verified.
type grant struct {
	access *oauth2.Token
	id     *oidc.IDToken
}

func (c *providerClient) exchange(ctx context.Context, a attempt, code string) (grant, error) {
	found, err := c.discover()
	if err != nil {
		return grant{}, err
	}
	config := c.config(found)
	if config.ClientSecret, err = c.secret(); err != nil {
		return grant{}, err
	}
	if config.ClientSecret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	access, err := config.Exchange(oidc.ClientContext(ctx, c.http), code, oauth2.VerifierOption(a.verifier))
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is {
		// The rest of the answer may quote the request, which has the code and the secret.
		return grant{}, fmt.Errorf("the provider gave no token, and answered %s %.100q", refusal.Response.Status, refusal.ErrorCode)
	}
	if err != nil {
		return grant{}, fmt.Errorf("asking the provider for a token: %w", err)
	}
	raw, _ := access.Extra("id_token").(string)
	if raw == "" {
		return grant{}, errors.New("the provider sent no ID token")
	}
	id, err := found.Verifier(&oidc.Config{ClientID: c.ClientID}).Verify(ctx, raw)
	if err != nil {
		return grant{}, fmt.Errorf("the provider's ID token is not valid: %w", err)
	}
	if id.Nonce != a.nonce {
		return grant{}, errors.New("the provider's ID token has the nonce of another sign-in")
	}
	return grant{access: access, id: id}, nil
}

// userInfo returns the claims at the provider's user info endpoint, or none if it has no such endpoint.
func (c *providerClient) userInfo(ctx context.Context, g grant) (claims, error) {
	found := c.discovered.Load()
	if found.UserInfoEndpoint() == "" {
		return nil, nil
	}
	info, err := found.UserInfo(oidc.ClientContext(ctx, c.http), oauth2.StaticTokenSource(g.access))
	if err != nil {
		// The answer may quote the token.
		return nil, errors.New(strings.ReplaceAll(err.Error(), g.access.AccessToken, "[token]"))
	}
	if info.Subject != g.id.Subject {
		return nil, errors.New("it is about another person than the ID token")
	}
	var all claims
	err = info.Claims(&all)
	return all, err
}
