package signin

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const (
	attemptLifetime = 30 * time.Minute
	// These two keep the headers within what proxies take by default. Both count bytes of cookies.
	maxReturnTo = 2000
	maxAttempts = 4000
)

// attempt is a sign-in that waits for the provider. It lives in a cookie of its own, so several tabs can sign in at once,
// and a request without a session costs the console no memory.
type attempt struct{ state, nonce, verifier, returnTo string }

func newAttempt(asked *url.URL) attempt {
	a := attempt{state: rand.Text(), nonce: rand.Text(), verifier: oauth2.GenerateVerifier(), returnTo: "/"}
	for _, target := range []string{asked.EscapedPath(), asked.RequestURI()} {
		if len(url.QueryEscape(target)) <= maxReturnTo {
			a.returnTo = localPath(target)
		}
	}
	return a
}

// localPath returns target if a browser would take it as a path of this site, and otherwise "/".
func localPath(target string) string {
	// Parse refuses control characters, some of which a browser would skip. A browser reads a backslash as a slash.
	path, _, _ := strings.Cut(target, "?")
	if _, err := url.Parse(target); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return target
}

// attemptCookies keeps attempts in the browser.
type attemptCookies struct {
	prefix string
	secure bool
}

func newAttemptCookies(origin *url.URL) attemptCookies {
	if origin.Scheme == "https" {
		// With __Host-, another host of the same domain cannot plant an attempt.
		return attemptCookies{prefix: "__Host-gatehouse-signin-", secure: true}
	}
	return attemptCookies{prefix: "gatehouse-" + origin.Port() + "-signin-"}
}

// save also drops the browser's oldest attempts, if they take too much room.
func (c attemptCookies) save(w http.ResponseWriter, r *http.Request, a attempt) {
	name, value := c.prefix+a.state, url.Values{"nonce": {a.nonce}, "verifier": {a.verifier}, "to": {a.returnTo}}.Encode()
	c.set(w, name, value, int(attemptLifetime.Seconds()))
	size := len(name) + len(value)
	for _, older := range slices.Backward(r.Cookies()) { // Browsers send the oldest first.
		if !strings.HasPrefix(older.Name, c.prefix) {
			continue
		}
		size += len(older.Name) + len(older.Value)
		if size > maxAttempts {
			c.set(w, older.Name, "", -1)
		}
	}
}

// take returns the attempt that the provider's answer names, and removes it. It finds only one that this browser began.
func (c attemptCookies) take(w http.ResponseWriter, r *http.Request) (attempt, bool) {
	state := r.URL.Query().Get("state")
	cookie, err := r.Cookie(c.prefix + state)
	if err != nil {
		return attempt{}, false
	}
	c.set(w, cookie.Name, "", -1)
	values, err := url.ParseQuery(cookie.Value)
	a := attempt{state: state, nonce: values.Get("nonce"), verifier: values.Get("verifier"), returnTo: localPath(values.Get("to"))}
	return a, err == nil && a.nonce != "" && a.verifier != ""
}

func (c attemptCookies) set(w http.ResponseWriter, name, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: maxAge, Secure: c.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}
