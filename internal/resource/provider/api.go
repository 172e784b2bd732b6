package provider

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// API is a wire protocol of model servers.
type API string

// The APIs that Gatehouse speaks: OpenAI's two, and Anthropic's.
const (
	Chat      API = "chat"
	Responses API = "responses"
	Messages  API = "messages"
)

// APIs lists all APIs.
var APIs = []API{Chat, Responses, Messages}

// Path is what a request adds to the base URL.
func (a API) Path() string {
	switch a {
	case Responses:
		return "/responses"
	case Messages:
		return "/v1/messages"
	default:
		return "/chat/completions"
	}
}

// Family sets the default API of the models whose names contain Name.
type Family struct {
	Name string
	API  API
}

// For returns the provider with its API and dialect chosen for one model. api and baseURL may be empty.
func (p Provider) For(model string, api API, baseURL string) (Provider, error) {
	named := apiFromURL(baseURL)
	switch {
	case api != "" && !slices.Contains(APIs, api):
		return p, fmt.Errorf("%q is no API; use one of %s, or leave it out", api, join(APIs))
	case api != "" && named != "" && api != named:
		return p, fmt.Errorf("the API is %s, but baseURL ends in %s; remove one of them", api, named.Path())
	case api != "":
		p.API = api
	case named != "":
		p.API = named
	default:
		p.API = p.defaultAPI(model, baseURL)
	}
	if p.Speaks != nil && !slices.Contains(p.Speaks, p.API) && p.isOwnAddress(baseURL) {
		return p, fmt.Errorf("%s does not serve the API %s; use one of %s", p.Name, p.API, join(p.Speaks))
	}
	if !strings.Contains(model, p.RefusedOnlyFor) {
		p.RefusedKeywords = nil
	}
	if p.API != Chat {
		p.ReplaysReasoning = true
	}
	if p.API == Messages {
		p.OpenAPISchemas = false
	}
	return p, nil
}

// MayServe reports whether a model can be expected to answer in an API that its run did not name. A server that the user
// chose gets the benefit of the doubt.
func (p Provider) MayServe(model string, api API, baseURL string) bool {
	switch {
	case p.defaultAPI(model, baseURL) == api:
		return true
	case p.Families != nil:
		return false
	default:
		return p.BaseURL == "" || !p.isOwnAddress(baseURL) || slices.Contains(p.Speaks, api) || api == Messages && p.MessagesPath != ""
	}
}

func (p Provider) defaultAPI(model, baseURL string) API {
	for _, family := range p.Families {
		if strings.Contains(strings.ToLower(model), family.Name) {
			return family.API
		}
	}
	// Many gateways and other servers imitate only chat completions.
	if p.API == Responses && !p.isOwnAddress(baseURL) {
		return Chat
	}
	return p.API
}

// isOwnAddress reports whether baseURL is the provider's own server, and not a gateway or a compatible server. It is always
// true for a provider that has no BaseURL.
func (p Provider) isOwnAddress(baseURL string) bool {
	if baseURL == "" || p.BaseURL == "" {
		return true
	}
	given, err := url.Parse(baseURL)
	own, _ := url.Parse(p.BaseURL)
	// Regional addresses, such as eu.api.openai.com, are subdomains.
	return err == nil && strings.HasSuffix("."+strings.ToLower(given.Hostname()), "."+own.Hostname())
}

func apiFromURL(baseURL string) API {
	for _, api := range APIs {
		if strings.HasSuffix(strings.TrimRight(baseURL, "/"), api.Path()) {
			return api
		}
	}
	return ""
}

func join(apis []API) string {
	names := make([]string, len(apis))
	for i, api := range apis {
		names[i] = string(api)
	}
	return strings.Join(names, ", ")
}
