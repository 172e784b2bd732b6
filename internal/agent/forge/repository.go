package forge

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// repository is a repository as its forge's API knows it.
type repository struct {
	forge v1alpha1.Forge
	// api is the API's address, with no slash at its end.
	api *url.URL
	// owner is a user, an organization, or GitLab's nested groups.
	owner, name string
}

func (r repository) String() string { return r.owner + "/" + r.name }

// apiPaths says where a self-hosted server has its API.
var apiPaths = map[v1alpha1.Forge]string{
	v1alpha1.ForgeGitHub: "/api/v3",
	v1alpha1.ForgeGitLab: "/api/v4",
	v1alpha1.ForgeGitea:  "/api/v1",
}

var pathSegment = regexp.MustCompile(`^[\w.+~-]*[\w+~-][\w.+~-]*$`)

// locate works out the API's address and the repository's name from the clone URL and spec.apiURL.
func locate(spec v1alpha1.PullRequest, cloneURL string) (repository, error) {
	apiPath, known := apiPaths[spec.Forge]
	if !known {
		return repository{}, errorf(Refused, "the forge %q is unknown; use github, gitlab or gitea", text.Line(string(spec.Forge), 40))
	}
	clone, err := parseHTTPS("workspace.git.url", cloneURL)
	if err != nil {
		return repository{}, err
	}
	api := &url.URL{Scheme: "https", Host: clone.Host}
	if spec.APIURL != "" {
		if api, err = parseHTTPS("outputs.pullRequest.apiURL", spec.APIURL); err != nil {
			return repository{}, err
		}
	}
	// root is the path under which the whole server lives.
	root := strings.TrimSuffix(api.Path, apiPath)
	path := strings.TrimSuffix(clone.Path, ".git")
	if spec.Forge == v1alpha1.ForgeGitLab && strings.HasPrefix(path, root+"/") {
		path = strings.TrimPrefix(path, root)
	}
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	last := len(segments) - 1
	if last < 1 || (spec.Forge == v1alpha1.ForgeGitHub && last > 1) ||
		slices.ContainsFunc(segments, func(s string) bool { return s == "-" || !pathSegment.MatchString(s) }) {
		return repository{}, errorf(Refused, "workspace.git.url names no repository on %s; use the address that you clone, such as https://%s/OWNER/NAME.git", spec.Forge, clone.Host)
	}
	repo := repository{forge: spec.Forge, api: api, owner: segments[last-1], name: segments[last]}

	switch {
	case spec.Forge == v1alpha1.ForgeGitLab:
		repo.owner = strings.Join(segments[:last], "/")
	case spec.Forge == v1alpha1.ForgeGitea && spec.APIURL == "" && last > 1:
		root = "/" + strings.Join(segments[:last-1], "/")
	case spec.Forge == v1alpha1.ForgeGitHub && (api.Host != clone.Host || api.Path != ""):
		return repo, nil // GitHub's API has no fixed path, so apiURL is taken as it is.
	case spec.Forge == v1alpha1.ForgeGitHub && isGitHubCloud(api.Host):
		api.Host = "api." + strings.TrimPrefix(api.Host, "www.")
		return repo, nil
	}
	api.Path = root + apiPath
	return repo, nil
}

func isGitHubCloud(host string) bool {
	return host == "github.com" || host == "www.github.com" || strings.HasSuffix(host, ".ghe.com")
}

// parseHTTPS returns an address's host and path. Its error leaves the address out, which may hold a password.
func parseHTTPS(field, address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return nil, errorf(Refused, "%s must start with https:// and a host, as the forge's credential is sent only over TLS", field)
	}
	return &url.URL{Scheme: "https", Host: strings.TrimSuffix(strings.ToLower(u.Host), ":443"), Path: strings.TrimRight(u.Path, "/")}, nil
}
