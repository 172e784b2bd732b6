package identity

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/AzureAD/microsoft-authentication-library-for-go/apps/confidential"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// noRegion makes MSAL ignore the variable MSAL_FORCE_REGION, which could make MSAL contact the metadata server.
const noRegion = "DisableMsalForceRegion"

// azureClient gets an access token from Microsoft Entra ID, with the ServiceAccount token as the client assertion.
type azureClient struct{ id, authority, scope string }

func newAzure(id *v1alpha1.AzureIdentity, host string) azureClient {
	login, resource := "login.microsoftonline.com", "cognitiveservices.azure.com"
	switch {
	case strings.HasSuffix(host, ".services.ai.azure.com"):
		resource = "ai.azure.com"
	case strings.HasSuffix(host, ".azure.us"):
		login, resource = "login.microsoftonline.us", "cognitiveservices.azure.us"
	}
	return azureClient{id: id.ClientID, authority: "https://" + login + "/" + id.TenantID, scope: "https://" + resource + "/.default"}
}

func (c azureClient) exchange(ctx context.Context, client *http.Client, token string) (credentials, error) {
	assertion := confidential.NewCredFromAssertionCallback(func(context.Context, confidential.AssertionRequestOptions) (string, error) {
		return token, nil
	})
	app, err := confidential.New(c.authority, c.id, assertion,
		confidential.WithHTTPClient(client), confidential.WithInstanceDiscovery(false), confidential.WithAzureRegion(noRegion))
	if err != nil {
		return credentials{}, err
	}
	result, err := app.AcquireTokenByCredential(ctx, []string{c.scope})
	if err != nil {
		return credentials{}, err
	}
	return bearer(result.AccessToken, result.ExpiresOn), nil
}

func (azureClient) advice(_, subject, audience string) string {
	return fmt.Sprintf("check tenantID and clientID, and that a federated credential has the subject %s and the audience %s", subject, audience)
}
