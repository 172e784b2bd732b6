package podspec

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// Tracing is where agents send their spans.
type Tracing struct {
	// Endpoint is the base URL of an OTLP/HTTP receiver. Without one nothing is traced.
	Endpoint string
	// HeaderDir is the manager's directory with a file for each header that the receiver needs. If it is set, agents
	// send their spans through the gateway, and no pod gets the headers.
	HeaderDir string
	// Content adds prompts, answers, arguments and results to the spans.
	Content bool
}

// Check validates the settings. It never quotes the URL, which may hold a password.
func (t Tracing) Check() error {
	switch {
	case t.Endpoint == "" && t.Content:
		return errors.New("tracing.content is set, but nothing is traced: set tracing.endpoint too")
	case t.Endpoint == "" && t.HeaderDir != "":
		return errors.New("tracing.secretName is set, but nothing is traced: set tracing.endpoint too")
	case t.Endpoint == "":
		return nil
	case strings.Contains(t.Endpoint, "@"):
		return errors.New("tracing.endpoint holds a user or a password, which every run's pod would show: put an Authorization header in the Secret that tracing.secretName names")
	case strings.ContainsAny(t.Endpoint, "?#"):
		return errors.New("tracing.endpoint has a query or a fragment: give only the base URL, such as http://HOST:4318")
	}
	u, err := url.Parse(t.Endpoint)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "", !validPort(u.Port()):
		return errors.New("tracing.endpoint is not the URL of an OTLP/HTTP receiver: write it as http://HOST:PORT or https://HOST:PORT")
	case strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/v1/traces"):
		return errors.New("tracing.endpoint ends in /v1/traces, which agents add themselves: leave it out")
	}
	return nil
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}
