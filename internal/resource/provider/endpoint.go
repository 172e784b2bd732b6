package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"gatehouse.dev/gatehouse/internal/egress/host"
)

const vertexChat = "/endpoints/openapi"

var vertexLocation = regexp.MustCompile(`^/v1\w*/projects/[^/]+/locations/[^/]+$`)

// Endpoint is the base URL that requests go to: baseURL if it is given, or else the provider's own.
// Its errors do not repeat the URL, which may hold a secret.
func (p Provider) Endpoint(baseURL string) (string, error) {
	baseURL = cmp.Or(baseURL, p.BaseURL)
	usual := p.defaultURL()
	example := usual.String()
	if baseURL == "" {
		return "", fmt.Errorf("the provider %s needs a baseURL that the run's pod can reach, such as %s", p.Name, example)
	}
	u, err := url.Parse(baseURL)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return "", fmt.Errorf("baseURL is not an HTTP or HTTPS URL; write it like %s", example)
	case host.IsMetadata(u.Hostname()):
		return "", errors.New("baseURL is a cloud's metadata service, which is never contacted; give the address of a model's server")
	case u.User != nil:
		return "", errors.New("baseURL holds a user name or password; remove it, and give the credential as the API key")
	case p.Name == Azure && strings.Contains(u.Path, "/openai/deployments"):
		// The URL is refused and not rewritten, or a policy that allows one deployment's URL would allow every deployment.
		return "", fmt.Errorf("baseURL names a deployment; write it like %s, and the model like azure:DEPLOYMENT", example)
	case strings.ContainsAny(baseURL, "?#"):
		return "", errors.New("baseURL has a query or a fragment, which would not be sent; remove it")
	case p.Name == Vertex && strings.HasSuffix(u.Hostname(), ".googleapis.com") && !vertexLocation.MatchString(p.basePath(u.Path)):
		return "", fmt.Errorf("baseURL does not end in a project and a location; write it like %s", example)
	}
	u.Path, u.RawPath = p.basePath(u.Path), p.basePath(u.RawPath)
	if p.lacksPathSuffix(u, usual) {
		u.Path = usual.Path
	}
	return u.String(), nil
}

// RequestPath is what a request for the model adds to the Endpoint.
func (p Provider) RequestPath(model string) string {
	switch {
	case p.Name != Vertex:
		return p.API.Path()
	case p.API == Messages:
		return "/publishers/anthropic/models/" + url.PathEscape(model) + ":streamRawPredict"
	default:
		return vertexChat + p.API.Path()
	}
}

// basePath removes from a path what RequestPath adds, as users often include that in baseURL.
func (p Provider) basePath(path string) string {
	path = strings.TrimSuffix(strings.TrimRight(path, "/"), p.API.Path())
	switch {
	case p.Name == Vertex:
		return strings.TrimSuffix(path, vertexChat)
	case p.API == Messages:
		return strings.TrimSuffix(path, "/v1")
	default:
		return path
	}
}

// defaultURL returns the provider's BaseURL, or else its Example, with the base path of the chosen API.
func (p Provider) defaultURL() *url.URL {
	usual, _ := url.Parse(cmp.Or(p.Example, p.BaseURL)) // a test checks that every address in the table parses
	if p.API == Messages {
		usual.Path = cmp.Or(p.MessagesPath, p.basePath(usual.Path))
	}
	return usual
}

// lacksPathSuffix reports whether the given URL lacks the end of the provider's usual path, such as /v1. It is false for a
// custom server, for a gateway in front of a hosted provider, and for Vertex, whose path names a project.
func (p Provider) lacksPathSuffix(given, usual *url.URL) bool {
	known := p.Name != custom && p.Name != Vertex && (p.BaseURL == "" || given.Host == usual.Host)
	return known && strings.HasPrefix(usual.Path, given.Path+"/")
}
