package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"net/url"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
)

// Store holds the sessions in memory, so a restart signs everybody out.
type Store struct {
	ctx        context.Context
	cookie     http.Cookie
	namespaces []string
	sessions   sync.Map // by the digest of the cookie's value, so that a lookup's timing says nothing about a value
}

// NewStore returns a store whose sessions end with ctx. Lists look in namespaces for a person who may not list the whole cluster.
func NewStore(ctx context.Context, origin *url.URL, namespaces []string) *Store {
	// Lax sends the cookie when a person follows a notification's link. Cookies ignore ports, so the name has the port.
	cookie := http.Cookie{Name: "gatehouse-" + origin.Port(), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if origin.Scheme == "https" {
		cookie.Name, cookie.Secure = "__Host-gatehouse", true
	}
	return &Store{ctx: ctx, cookie: cookie, namespaces: namespaces}
}

// Start signs in the user of c until a deadline, and sets the cookie.
func (s *Store) Start(w http.ResponseWriter, r *http.Request, c *client.Client, deadline time.Time) error {
	user, err := c.User(r.Context())
	if err != nil {
		return err
	}
	ctx, end := context.WithDeadline(s.ctx, deadline)
	session := &Session{User: user, Client: c.In(""), Index: index.New(ctx, c, s.namespaces), ctx: ctx, end: end, values: map[any]any{}}
	cookie := s.cookie
	cookie.Value = rand.Text()
	key := sha256.Sum256([]byte(cookie.Value))
	s.sessions.Store(key, session)
	context.AfterFunc(ctx, func() { s.sessions.Delete(key) })
	http.SetCookie(w, &cookie)
	return nil
}

// Of returns the session of a request, or nil.
func (s *Store) Of(r *http.Request) *Session {
	cookie, err := r.Cookie(s.cookie.Name)
	if err != nil {
		return nil
	}
	found, ok := s.sessions.Load(sha256.Sum256([]byte(cookie.Value)))
	if !ok || found.(*Session).ctx.Err() != nil {
		return nil
	}
	return found.(*Session)
}
