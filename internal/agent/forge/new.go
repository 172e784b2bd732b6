package forge

import (
	"fmt"
	"net/http"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Config says which repository a Client acts on, and with what credential.
type Config struct {
	Spec v1alpha1.PullRequest
	// RepositoryURL is the address that the repository is cloned from.
	RepositoryURL string
	// Secret returns the value of a key of the Spec's Secret, or "" if it has no such key.
	Secret func(key string) string
	// Transport makes the requests. It must trust the Secret's ca.crt.
	Transport http.RoundTripper
	// ChangesWorkflows says that the push changes .github/workflows, for which a GitHub App's token needs one more right.
	ChangesWorkflows bool
}

// New returns the client of a repository. It makes no request. Its error is an *Error.
func New(config Config) (Client, error) {
	repo, err := locate(config.Spec, config.RepositoryURL)
	if err != nil {
		return nil, err
	}
	cred, err := readCredential(config)
	if err != nil {
		return nil, err
	}
	t := &transport{next: config.Transport, repo: repo, secret: config.Spec.SecretRef.Name}
	if t.next == nil {
		t.next = http.DefaultTransport
	}
	switch config.Spec.Forge {
	case v1alpha1.ForgeGitHub:
		return newGitHub(t, cred, config.ChangesWorkflows)
	case v1alpha1.ForgeGitLab:
		return newGitLab(t, cred.token)
	default: // locate has refused any other forge.
		return &giteaClient{transport: t, token: cred.token}, nil
	}
}

func errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
