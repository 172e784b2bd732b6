package forge

import (
	"crypto/rsa"
	"strconv"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// credential is a token, or else a GitHub App.
type credential struct {
	token                 string
	appID, installationID int64
	privateKey            *rsa.PrivateKey
}

var appKeys = []string{v1alpha1.GitHubAppIDKey, v1alpha1.GitHubInstallationIDKey, v1alpha1.GitHubPrivateKeyKey}

// readCredential reads the Secret. Its errors never quote a value.
func readCredential(config Config) (credential, error) {
	secret := config.Spec.SecretRef.Name
	values := map[string]string{}
	for _, key := range append([]string{v1alpha1.ForgeTokenKey}, appKeys...) {
		value, err := text.Decode([]byte(config.Secret(key)))
		if err != nil {
			return credential{}, errorf(CredentialRefused, "the key %s of the Secret %q cannot be read: %v", key, secret, err)
		}
		values[key] = strings.TrimSpace(value)
	}
	token := values[v1alpha1.ForgeTokenKey]
	isGitHub := config.Spec.Forge == v1alpha1.ForgeGitHub
	isApp := isGitHub && values[v1alpha1.GitHubAppIDKey]+values[v1alpha1.GitHubInstallationIDKey]+values[v1alpha1.GitHubPrivateKeyKey] != ""
	switch {
	case isApp && token != "":
		return credential{}, errorf(CredentialRefused, "the Secret %q has both a token and the keys of a GitHub App; remove one of them", secret)
	case isApp:
		return readApp(secret, values)
	case token == "" && isGitHub:
		return credential{}, errorf(CredentialRefused, "the Secret %q is missing or has no credential; give it the key token, or for a GitHub App the keys appID, installationID and privateKey", secret)
	case token == "":
		return credential{}, errorf(CredentialRefused, "the Secret %q is missing or has no credential; give it the key token", secret)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }):
		return credential{}, errorf(CredentialRefused, "the key token of the Secret %q holds a space, a quote, a second line or a character outside ASCII; store the token alone", secret)
	}
	return credential{token: token}, nil
}

func readApp(secret string, values map[string]string) (credential, error) {
	for _, key := range appKeys {
		if values[key] == "" {
			return credential{}, errorf(CredentialRefused, "the Secret %q lacks the key %s; a GitHub App needs appID, installationID and privateKey", secret, key)
		}
	}
	appID, err := strconv.ParseInt(values[v1alpha1.GitHubAppIDKey], 10, 64)
	if err != nil {
		return credential{}, errorf(CredentialRefused, "the key appID of the Secret %q is not a number; use the App ID from the App's settings, and not its client ID", secret)
	}
	installationID, err := strconv.ParseInt(values[v1alpha1.GitHubInstallationIDKey], 10, 64)
	if err != nil {
		return credential{}, errorf(CredentialRefused, "the key installationID of the Secret %q is not a number; use the number that ends the address of the installation's page", secret)
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM(restorePEM(values[v1alpha1.GitHubPrivateKeyKey]))
	if err != nil {
		return credential{}, errorf(CredentialRefused, "the key privateKey of the Secret %q is not an RSA key in PEM without a passphrase; store the .pem file that GitHub gave you, with --from-file", secret)
	}
	return credential{appID: appID, installationID: installationID, privateKey: key}, nil
}

// restorePEM undoes what pasting does to a key: line breaks written as \n, and indented lines.
func restorePEM(key string) []byte {
	var restored []byte
	for line := range strings.Lines(strings.ReplaceAll(key, `\n`, "\n")) {
		restored = append(restored, strings.TrimSpace(line)+"\n"...)
	}
	return restored
}
