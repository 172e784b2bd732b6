package identity

import (
	"context"
	"fmt"
	"net/http"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google/externalaccount"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

const impersonationServer = "iamcredentials.googleapis.com"

// googlePool gets a federated token from a workload identity pool. If a service account is configured, it exchanges the
// federated token for that account's token.
type googlePool struct{ config externalaccount.Config }

func newGoogle(id *v1alpha1.ModelIdentity) googlePool {
	config := externalaccount.Config{
		Audience:         "//iam.googleapis.com/" + id.Google.WorkloadIdentityProvider,
		SubjectTokenType: "urn:ietf:params:oauth:token-type:jwt",
		Scopes:           []string{"https://www.googleapis.com/auth/cloud-platform"},
	}
	if cluster := id.Google.GKECluster; cluster != "" {
		config.Audience = "identitynamespace:" + provider.TokenAudience(id) + ":https://container.googleapis.com/v1/" + cluster
	}
	if email := id.Google.ServiceAccountEmail; email != "" {
		config.ServiceAccountImpersonationURL = "https://" + impersonationServer + "/v1/projects/-/serviceAccounts/" + email + ":generateAccessToken"
	}
	return googlePool{config}
}

func (p googlePool) exchange(ctx context.Context, client *http.Client, token string) (credentials, error) {
	config := p.config
	config.SubjectTokenSupplier = subjectToken(token)
	source, err := externalaccount.NewTokenSource(context.WithValue(ctx, oauth2.HTTPClient, client), config)
	if err != nil {
		return credentials{}, err
	}
	access, err := source.Token()
	if err != nil {
		return credentials{}, err
	}
	return bearer(access.AccessToken, access.Expiry), nil
}

func (googlePool) advice(server, subject, audience string) string {
	if server == impersonationServer {
		return fmt.Sprintf("check serviceAccountEmail, and grant roles/iam.workloadIdentityUser on it to the principal of %s", subject)
	}
	return fmt.Sprintf("check that the pool accepts the subject %s with the audience %s", subject, audience)
}

type subjectToken string

func (t subjectToken) SubjectToken(context.Context, externalaccount.SupplierOptions) (string, error) {
	return string(t), nil
}
