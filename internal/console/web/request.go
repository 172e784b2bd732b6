package web

import (
	"net/http"
	"strings"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/session"
)

// Request is a signed-in person's request. Its context ends with their session.
type Request struct {
	*http.Request
	Session *session.Session
	// Namespace is the path's {namespace}, or else the query's. It is a valid name, or empty for all namespaces.
	Namespace string
	// Client acts as the person, in Namespace.
	Client *client.Client
}

// Name returns the path's {name}.
func (r *Request) Name() string { return r.PathValue("name") }

// Query returns a parameter of the URL, without the space around it.
func (r *Request) Query(name string) string { return strings.TrimSpace(r.URL.Query().Get(name)) }

// Field returns a field of the posted form. Browsers send each line break as CRLF.
func (r *Request) Field(name string) string {
	return strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n")
}

// With returns the request's path and query with some parameters changed, given as name and value. An empty value removes one.
func (r *Request) With(pairs ...string) string {
	changed, query := *r.URL, r.URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		query.Del(pairs[i])
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	changed.RawQuery = query.Encode()
	return changed.RequestURI()
}

// IsRefresh reports whether the script of a live page sent the request. It keeps only the page's title and regions.
func (r *Request) IsRefresh() bool { return isRefresh(r.Request) }

// isRefresh reports whether a page's script sent the request, and not the person.
func isRefresh(r *http.Request) bool { return r.Header.Get("Gatehouse-Refresh") != "" || isStream(r) }

func isStream(r *http.Request) bool { return r.Header.Get("Accept") == "text/event-stream" }
