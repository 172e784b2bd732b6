package uicmd

import (
	"net"
	"net/http"
	"net/url"
	"strings"
)

// acceptAliases lets people reach the console as localhost, and through a tunnel from another port. No site can make
// either name its own, so the console stays safe from DNS rebinding.
func acceptAliases(origin *url.URL, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := url.URL{Scheme: "http", Host: r.Host}
		switch {
		case strings.EqualFold(asked.Hostname(), "localhost") && r.Method == http.MethodGet:
			// The session's cookie belongs to the address.
			asked.Host = net.JoinHostPort(loopback, asked.Port())
			http.Redirect(w, r, asked.String()+r.URL.RequestURI(), http.StatusSeeOther)
			return
		case asked.Hostname() == loopback:
			r = r.Clone(r.Context())
			r.Host = origin.Host
			// A request from any other origin than the one that the browser asked must stay foreign.
			if from := r.Header.Get("Origin"); from == asked.String() {
				r.Header.Set("Origin", origin.String())
			} else if from != "" {
				r.Header.Set("Origin", "null")
			}
		}
		next.ServeHTTP(w, r)
	})
}
