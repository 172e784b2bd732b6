package console

import (
	"net/http"
	"net/url"
	"strings"
)

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin", // With no-referrer, browsers would send the Origin "null".
	"Cache-Control":                "no-store",
}

// guard refuses what another site could make a person's browser send.
func guard(origin *url.URL, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		if origin.Scheme == "https" {
			w.Header().Set("Strict-Transport-Security", "max-age=31536000")
		}
		switch {
		case !strings.EqualFold(r.Host, origin.Host):
			// This stops DNS rebinding.
			http.Error(w, "Open the console at "+origin.String(), http.StatusMisdirectedRequest)
		case isForged(r, origin):
			http.Error(w, "The console takes requests only from its own pages. Open it at "+origin.String(), http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isForged lets another site link to a page, and nothing else. Unlike http.CrossOriginProtection, it refuses a write
// that has no Origin.
func isForged(r *http.Request, origin *url.URL) bool {
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	if from := r.Header.Get("Origin"); from != origin.String() && (from != "" || !isRead) {
		return true
	}
	site := r.Header.Get("Sec-Fetch-Site")
	isLink := isRead && r.Header.Get("Sec-Fetch-Dest") == "document"
	return (site == "cross-site" || site == "same-site") && !isLink
}
