package agent

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/identity"
	"gatehouse.dev/gatehouse/internal/agent/model"
)

// signerFor returns what signs a model's requests, or nil if the model has no identity.
func (a *agent) signerFor(m v1alpha1.Model) (model.Signer, error) {
	if m.Identity == nil {
		return nil, nil
	}
	signer, err := identity.New(identity.Config{
		Model: m, Namespace: a.self.Namespace, Run: a.self.Name, Tokens: a.IdentityTokens, Transport: model.NewHTTPClient().Transport,
	})
	if err != nil {
		return nil, err
	}
	return signer, nil
}
