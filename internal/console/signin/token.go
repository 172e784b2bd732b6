// Package signin has the two ways to sign in to the console: a one-time link on the user's own machine, and OpenID
// Connect in a cluster.
package signin

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/session"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
)

const (
	tokenPath = "/signin"
	// untilExit is a lifetime that no process reaches.
	untilExit     = 100 * 365 * 24 * time.Hour
	useNewestLink = "Open the newest link in the terminal where kubectl gatehouse ui runs. Each link works once."
)

// Token signs in whoever opens a one-time link, as the user of one client. One link is valid at a time.
type Token struct {
	origin *url.URL
	client *client.Client
	used   func(next string)

	mu    sync.Mutex
	token string
}

// NewToken returns a Token that calls used with a new link whenever one has been opened.
func NewToken(origin *url.URL, c *client.Client, used func(next string)) *Token {
	return &Token{origin: origin, client: c, used: used, token: rand.Text()}
}

// Link returns the link that is valid now.
func (t *Token) Link() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.link()
}

func (t *Token) link() string { return t.origin.String() + tokenPath + "?token=" + t.token }

// Register implements console.SignIn.
func (t *Token) Register(mux *http.ServeMux, sessions *session.Store) http.HandlerFunc {
	mux.HandleFunc("GET "+tokenPath, func(w http.ResponseWriter, r *http.Request) { t.open(w, r, sessions) })
	return func(w http.ResponseWriter, r *http.Request) {
		web.Problem(w, r, http.StatusUnauthorized, "Sign in from your terminal", useNewestLink)
	}
}

func (t *Token) open(w http.ResponseWriter, r *http.Request, sessions *session.Store) {
	switch {
	case r.Method == http.MethodHead || r.Header.Get("Sec-Purpose") != "":
		// A preview or a prefetch must not use up the link. A browser discards a prefetch that failed.
		web.Problem(w, r, http.StatusUnauthorized, "Sign in from your terminal", useNewestLink)
		return
	case t.redeem(r.URL.Query().Get("token")):
		if err := sessions.Start(w, r, t.client, time.Now().Add(untilExit)); err != nil {
			web.Problem(w, r, http.StatusBadGateway, "The cluster does not answer", view.Sentence(err)+". Check your network and your credentials. "+useNewestLink)
			return
		}
	case sessions.Of(r) == nil:
		web.Problem(w, r, http.StatusUnauthorized, "This link is used up or incomplete", useNewestLink)
		return
	}
	// The redirect takes the token out of the address bar.
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// redeem reports whether token is the valid one, and then replaces it.
func (t *Token) redeem(token string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if subtle.ConstantTimeCompare([]byte(token), []byte(t.token)) != 1 {
		return false
	}
	t.token = rand.Text()
	t.used(t.link()) // Under the lock, so that the link that is shown last is the valid one.
	return true
}
