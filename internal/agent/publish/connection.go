package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/repository"
)

// connection is one attempt's access to the forge. Each attempt reads the Secret anew, as someone may have corrected it.
type connection struct {
	forge.Client
	repository repository.Repository
	remote     repository.Remote
}

// connected calls attempt with a connection that ends when attempt returns, and journals all that it has dialled.
func (d *delivery) connected(ctx context.Context, attempt func(context.Context, *connection) error) (err error) {
	var mu sync.Mutex
	var recordErr error
	record := func(made egress.Connection) {
		mu.Lock()
		defer mu.Unlock()
		recordErr = errors.Join(recordErr, d.Session.Record(dispatch.ConnectionEntry("", made)))
	}
	git := d.Session.Spec.Git()
	authorities := d.Workdir.Authorities + "\n" + d.secret(&d.spec.SecretRef, v1alpha1.AuthorityKey) + "\n" + d.secret(git.SecretRef, v1alpha1.AuthorityKey)
	proxy, err := invoke.NewProxy(strings.TrimSpace(authorities))
	if err != nil {
		return &forge.Error{Kind: forge.CredentialRefused, Message: fmt.Sprintf("the key %s %v", v1alpha1.AuthorityKey, err)}
	}
	transport := proxy.Transport(egress.Session{Decide: d.decideAPI, Record: func(made egress.Connection) {
		made.Credential = made.Refused == "" // The forge's client adds it, not the proxy.
		record(made)
	}})
	defer func() {
		if transport.Close(); recordErr != nil {
			err = recordErr
		}
	}()
	client, err := forge.New(forge.Config{
		Spec: *d.spec, RepositoryURL: git.URL, Secret: func(key string) string { return d.secret(&d.spec.SecretRef, key) },
		Transport:        transport,
		ChangesWorkflows: slices.ContainsFunc(d.publication.Changes, func(c policy.TreeChange) bool { return strings.HasPrefix(c.Path, ".github/workflows/") }),
	})
	if err != nil {
		return err
	}
	return attempt(ctx, &connection{Client: client, repository: d.Workdir.Repository(), remote: repository.Remote{
		GitSource: *git, Network: d.Workdir.Network, Authorities: authorities, Record: record,
		NewProxy: func(string) (*egress.Proxy, error) { return proxy, nil },
	}})
}

// server returns the repository's git server, with the credential that may push.
func (c *connection) server(ctx context.Context) (repository.Server, error) {
	username, password, err := c.GitCredential(ctx)
	if err != nil {
		return repository.Server{}, err
	}
	return c.repository.Connect(ctx, c.remote, egress.Basic(username, password))
}

func (d *delivery) secret(ref *v1alpha1.SecretReference, key string) (value string) {
	if ref != nil {
		value, _ = d.Workdir.Network.Secret(ref.Key(key)) // each key is optional
	}
	return value
}

// decideAPI lets the forge's client reach only the host of the API, so that no redirect can lead the credential elsewhere.
func (d *delivery) decideAPI(_ context.Context, host string, port int) egress.Decision {
	own, ownPort, _ := policy.Destination(d.Session.Spec.Git().URL)
	allowed := port == ownPort && (host == own || d.spec.Forge == v1alpha1.ForgeGitHub && host == "api."+strings.TrimPrefix(own, "www."))
	if d.spec.APIURL != "" {
		own, ownPort, _ = policy.Destination(d.spec.APIURL)
		allowed = host == own && port == ownPort
	}
	return egress.Decision{Allowed: allowed, Exact: true, Reason: "it is not the forge's API; if it should be, set spec.outputs.pullRequest.apiURL"}
}
