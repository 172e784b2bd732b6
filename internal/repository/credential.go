package repository

import (
	"cmp"
	"fmt"

	"golang.org/x/net/http/httpguts"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
)

// secretValue returns the value of a key in the repository's Secret, or "".
func (remote Remote) secretValue(name string) (value string) {
	if remote.SecretRef != nil {
		value, _ = remote.Network.Secret(remote.SecretRef.Key(name)) // each key is optional
	}
	return value
}

// credential returns the credential in the repository's Secret, or nil if there is none.
func (remote Remote) credential() (*egress.Credential, error) {
	bearer, password := remote.secretValue(v1alpha1.GitBearerTokenKey), cmp.Or(remote.secretValue(v1alpha1.GitPasswordKey), remote.secretValue(v1alpha1.GitTokenKey))
	switch {
	case !httpguts.ValidHeaderFieldValue(bearer):
		return nil, fmt.Errorf("the key %s of the Secret %q has more than one line", v1alpha1.GitBearerTokenKey, remote.SecretRef.Name)
	case bearer != "":
		return egress.Bearer(bearer), nil
	case password != "":
		host, _, _ := policy.Destination(remote.URL)
		return egress.Basic(username(remote.secretValue(v1alpha1.GitUsernameKey), host, password), password), nil
	case remote.SecretRef != nil && remote.secretValue(v1alpha1.AuthorityKey) == "":
		return nil, fmt.Errorf("the Secret %q has none of the keys password, token, bearerToken and ca.crt; add one", remote.SecretRef.Name)
	}
	return nil, nil
}
