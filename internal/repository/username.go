package repository

import "strings"

// The prefixes of the tokens that need a particular username.
const (
	atlassianAPIToken = "ATATT"
	gitLabJobToken    = "glcbt-"
)

// username returns the name to send with a password or a token. given is the Secret's username, or "".
func username(given, host, token string) string {
	onBitbucket := host == "bitbucket.org" || host == "www.bitbucket.org"
	switch {
	// Bitbucket's REST API takes an API token with the account's email address, but its git server does not.
	case onBitbucket && strings.HasPrefix(token, atlassianAPIToken) && (given == "" || strings.Contains(given, "@")):
		return "x-bitbucket-api-token-auth"
	case given != "":
		return given
	case onBitbucket: // OAuth tokens, and the access tokens of a repository, a project or a workspace
		return "x-token-auth"
	case strings.HasPrefix(token, gitLabJobToken):
		return "gitlab-ci-token"
	case host == "gitlab.com", host == "gitee.com": // GitLab needs this name for OAuth tokens, and takes any for access tokens.
		return "oauth2"
	default: // GitHub's name for an app's token
		return "x-access-token"
	}
}
