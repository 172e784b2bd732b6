// Package web connects the console's pages to HTTP. A page's handler gets a signed-in person's Request, and returns a
// Response or an error.
package web

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/internal/console/session"
)

// maxForm is the most that a form may send. An object holds 1.5 MiB at most, and encoding triples some bytes.
const maxForm = 5 << 20

// Handler answers a request. An error becomes a page that says what to do.
type Handler func(*Request) (Response, error)

// Router adds pages that only a signed-in person can reach.
type Router struct {
	Mux      *http.ServeMux
	Sessions *session.Store
	// SignIn answers a person who has no session.
	SignIn http.HandlerFunc
}

// Handle serves a pattern of http.ServeMux, such as "POST /runs/{namespace}/{name}". A form posts to its page's own URL.
func (m *Router) Handle(pattern string, handler Handler) {
	m.Mux.HandleFunc(pattern, func(w http.ResponseWriter, raw *http.Request) {
		s := m.Sessions.Of(raw)
		if s == nil {
			m.refuse(w, raw)
			return
		}
		ctx, cancel := context.WithCancel(raw.Context())
		defer cancel()
		defer context.AfterFunc(s.Context(), cancel)()
		r := &Request{Request: raw.WithContext(ctx), Session: s}
		done, ok := r.start()
		if !ok {
			Problem(w, raw, http.StatusTooManyRequests, "You have too many pages open", "Close some of the console's tabs, and try again.")
			return
		}
		defer done()
		response, err := r.answer(w, handler)
		if err != nil {
			response = problemPage(err)
		} else if r.Namespace != "" {
			s.Index.Remember(r.Namespace)
		}
		response.write(w, r)
	})
}

// Live serves a page that follows changes. The page's script opens a stream at the page's own URL, and reads the page
// again whenever watch calls changed.
func (m *Router) Live(path string, handler Handler, watch Watch) {
	m.Handle("GET "+path, func(r *Request) (Response, error) {
		if isStream(r.Request) {
			return stream{watch}, nil
		}
		return handler(r)
	})
}

func (m *Router) refuse(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && !isRefresh(r) {
		m.SignIn(w, r)
		return
	}
	Problem(w, r, http.StatusUnauthorized, "Your session has ended",
		"Nothing was changed. Sign in again in another tab, then go back to keep what you typed.")
}

// start counts the request against the person's limits.
func (r *Request) start() (done func(), ok bool) {
	if isStream(r.Request) {
		return r.Session.StartStream()
	}
	return r.Session.StartRequest(r.Context())
}

func (r *Request) answer(w http.ResponseWriter, handler Handler) (Response, error) {
	namespace := r.PathValue("namespace")
	if namespace == "" {
		namespace = strings.ToLower(r.Query("namespace"))
	}
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, BadInput("%q is not the name of a namespace: use letters, digits and hyphens", namespace)
	}
	if name := r.Name(); name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, BadInput("%q is not the name of an object: check the link", name)
	}
	r.Namespace, r.Client = namespace, r.Session.Client.In(namespace)
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
		return nil, BadInput("the form is larger than %d MiB: go back and shorten it", maxForm>>20)
	} else if err != nil {
		return nil, BadInput("the address or the form cannot be read: %w", err)
	}
	return handler(r)
}
