package session

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A browser sends a cookie to every port of its host, so on loopback any other server would get the session. There a
// browser's cookie therefore has a private path that nobody can guess, and the browser sees the pages below that path.
// Only a browser that has just signed in is told the path. static/privatepath.js remembers it for addresses that are typed.

// anyPrivatePath also matches the path of an earlier process, which an open tab may still have.
var anyPrivatePath = regexp.MustCompile(`^/-/[A-Z2-7]+/`)

// maxDiscarded is more than any form that the console takes.
const maxDiscarded = 8 << 20

func newPrivatePath() string { return "/-/" + rand.Text() + "/" }

// isBrowser is false for a script's client, which visits no other server and expects the plain paths.
func isBrowser(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "Mozilla/") }

// ServePrivatePath serves next below the private path too. The pages need not know of that path.
func (s *Store) ServePrivatePath(next http.Handler) http.Handler {
	if s.privatePath == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := anyPrivatePath.FindString(r.URL.Path)
		if asked == "" && s.comesFromPrivatePath(r) && !strings.HasPrefix(r.URL.Path, "/static/") {
			// A browser that is still sending a form would miss the answer.
			_, _ = io.CopyN(io.Discard, r.Body, maxDiscarded)
			w.Header().Set("Location", below(s.privatePath, r.URL.RequestURI()))
			w.WriteHeader(http.StatusTemporaryRedirect)
			return
		}
		redirects := privateRedirects{ResponseWriter: w, asked: asked, private: s.privatePath}
		http.StripPrefix(strings.TrimSuffix(asked, "/"), next).ServeHTTP(redirects, r)
	})
}

// comesFromPrivatePath reports whether a request follows a link or a form of a page below the private path.
func (s *Store) comesFromPrivatePath(r *http.Request) bool {
	from, err := url.Parse(r.Referer())
	return err == nil && strings.HasPrefix(from.Path, s.privatePath)
}

func below(prefix, path string) string { return prefix + strings.TrimPrefix(path, "/") }

// privateRedirects keeps a redirect below the path that was asked for, and leads a new session to the private path.
type privateRedirects struct {
	http.ResponseWriter
	asked, private string
}

func (w privateRedirects) WriteHeader(status int) {
	prefix := w.asked
	if slices.ContainsFunc(w.Header().Values("Set-Cookie"), func(cookie string) bool { return strings.Contains(cookie, "; Path="+w.private) }) {
		prefix = w.private
	}
	if to := w.Header().Get("Location"); prefix != "" && strings.HasPrefix(to, "/") {
		w.Header().Set("Location", below(prefix, to))
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets a stream flush.
func (w privateRedirects) Unwrap() http.ResponseWriter { return w.ResponseWriter }
