// Package identity implements workload identity: it exchanges a ServiceAccount token for a cloud's credentials, and signs
// model requests with them. The clouds' SDKs are given every setting explicitly, so they read nothing from the environment
// or from files, and never contact a metadata server.
package identity

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

const (
	// renewBefore is how long before their expiry credentials are renewed.
	renewBefore = 5 * time.Minute
	// minValidity is how long credentials must still be valid to be used after a renewal has failed.
	minValidity     = 30 * time.Second
	exchangeTimeout = 30 * time.Second
)

// Config configures a Signer.
type Config struct {
	// Model must have an identity.
	Model v1alpha1.Model
	// Namespace and Run name the run.
	Namespace, Run string
	// Tokens holds the ServiceAccount's tokens, named by podlayout.IdentityToken.
	Tokens fs.FS
	// Transport reaches the cloud's token servers.
	Transport http.RoundTripper
}

// cloud is the token exchange of one cloud provider.
type cloud interface {
	// exchange trades a ServiceAccount's token for credentials.
	exchange(ctx context.Context, client *http.Client, token string) (credentials, error)
	// advice tells the user how to make a token server of this cloud accept the token.
	advice(server, subject, audience string) string
}

type credentials struct {
	sign    func(req *http.Request, body []byte) error
	secrets []string
	expires time.Time
}

func bearer(token string, expires time.Time) credentials {
	return credentials{secrets: []string{token}, expires: expires, sign: func(req *http.Request, _ []byte) error {
		req.Header.Set("Authorization", "Bearer "+token)
		return nil
	}}
}

// Signer is a model.Signer. It is safe for concurrent use.
type Signer struct {
	config Config
	cloud  cloud
	host   string

	mu     sync.Mutex
	cached credentials
}

// New checks the model's identity. It sends nothing.
func New(config Config) (*Signer, error) {
	if err := provider.CheckIdentity(config.Model, nil).ToAggregate(); err != nil {
		return nil, err
	}
	s := &Signer{config: config, host: provider.CredentialHost(config.Model.BaseURL)}
	switch id := config.Model.Identity; {
	case id.AWS != nil:
		s.cloud = newAWS(id.AWS, s.host, config.Run)
	case id.Google != nil:
		s.cloud = newGoogle(id)
	default:
		s.cloud = newAzure(id.Azure, s.host)
	}
	return s, nil
}

// Sign authenticates a request to the model's own host, and refuses any other.
func (s *Signer) Sign(req *http.Request, body []byte) (secrets []string, err error) {
	if s.host == "" || provider.CredentialHost(req.URL.String()) != s.host {
		return nil, &model.Error{Kind: model.BadRequest, Message: "the identity's credentials go only to https://" + s.host}
	}
	current, err := s.credentials(req.Context())
	if err != nil {
		return nil, err
	}
	return current.secrets, current.sign(req, body)
}

func (s *Signer) credentials(ctx context.Context) (credentials, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Until(s.cached.expires) > renewBefore {
		return s.cached, nil
	}
	renewed, err := s.renew(ctx)
	switch {
	case err == nil:
		s.cached = renewed
	case time.Until(s.cached.expires) < minValidity:
		return credentials{}, err
	}
	return s.cached, nil
}

// renew reads the token file each time, because the kubelet rotates the token.
func (s *Signer) renew(ctx context.Context) (credentials, error) {
	id := s.config.Model.Identity
	audience := provider.TokenAudience(id)
	file, err := fs.ReadFile(s.config.Tokens, podlayout.IdentityToken(audience))
	if err != nil {
		return credentials{}, fmt.Errorf("reading the ServiceAccount's token: %w", err)
	}
	token := strings.TrimSpace(string(file))

	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	transport := &tokenTransport{next: s.config.Transport, secrets: []string{token}, advice: func(server string) string {
		return s.cloud.advice(server, "system:serviceaccount:"+s.config.Namespace+":"+id.ServiceAccountName, audience)
	}}
	renewed, err := s.cloud.exchange(ctx, &http.Client{Transport: transport}, token)
	if err != nil {
		return credentials{}, transport.exchangeError(err)
	}
	return renewed, nil
}
