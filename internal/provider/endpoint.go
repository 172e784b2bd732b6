package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Endpoint is the base URL that requests go to: baseURL if it is given, or else the provider's own.
// Its errors do not repeat the URL, which may hold a secret.
func (p Provider) Endpoint(baseURL string) (string, error) {
	baseURL = cmp.Or(baseURL, p.BaseURL)
	if baseURL == "" {
		return "", fmt.Errorf("the provider %s needs a baseURL, such as http://vllm.models:8000/v1", p.Name)
	}
	u, err := url.Parse(baseURL)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return "", errors.New("baseURL is not an HTTP or HTTPS URL; write it like http://vllm.models:8000/v1")
	case u.User != nil:
		return "", errors.New("baseURL holds a user name or password; remove it, and give the credential as the API key")
	case strings.ContainsAny(baseURL, "?#"):
		return "", errors.New("baseURL has a query or a fragment, which would not be sent; remove it")
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	if p.Protocol == Messages {
		// This protocol's path has its own /v1, which people used to the other one write as well.
		u.Path, u.RawPath = strings.TrimSuffix(u.Path, "/v1"), strings.TrimSuffix(u.RawPath, "/v1")
	}
	return u.String(), nil
}
