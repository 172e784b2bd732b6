package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
)

// MaxPerUser is how many sessions one person may have. One more ends the oldest.
const MaxPerUser = 10

// Store holds the sessions in memory, so a restart signs everybody out.
type Store struct {
	ctx         context.Context
	cookie      http.Cookie
	privatePath string // empty with HTTPS, where the console has a host of its own
	namespaces  []string
	sessions    sync.Map // by the digest of the cookie's value, so that a lookup's timing says nothing about a value

	mu     sync.Mutex
	byUser map[string][]*Session // the oldest first
}

// NewStore returns a store whose sessions end with ctx. Lists look in namespaces for a person who may not list the whole cluster.
func NewStore(ctx context.Context, origin *url.URL, namespaces []string) *Store {
	// Lax sends the cookie when a person follows a notification's link. Cookies ignore ports, so the name has the port.
	cookie := http.Cookie{Name: "gatehouse-" + origin.Port(), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	privatePath := newPrivatePath()
	if origin.Scheme == "https" {
		cookie.Name, cookie.Secure, privatePath = "__Host-gatehouse", true, ""
	}
	return &Store{ctx: ctx, cookie: cookie, privatePath: privatePath, namespaces: namespaces, byUser: map[string][]*Session{}}
}

// Start signs in the user of c until a deadline, and sets the cookie. A browser that is already signed in as that
// user keeps its session, as its other tabs may be using it.
func (s *Store) Start(w http.ResponseWriter, r *http.Request, c *client.Client, deadline time.Time) error {
	user, err := c.User(r.Context())
	if err != nil {
		return err
	}
	if previous := s.Of(r); previous != nil {
		if reflect.DeepEqual(previous.User, user) {
			return nil
		}
		previous.End()
	}
	ctx, end := context.WithDeadline(s.ctx, deadline)
	session := &Session{User: user, Client: c.In(""), Index: index.New(ctx, c, s.namespaces), ctx: ctx, end: end, values: map[any]any{}}
	cookie := s.cookie
	cookie.Value = rand.Text()
	if s.privatePath != "" && isBrowser(r) {
		cookie.Path = s.privatePath
	}
	key := sha256.Sum256([]byte(cookie.Value))
	s.add(key, session)
	context.AfterFunc(ctx, func() { s.remove(key, session) })
	http.SetCookie(w, &cookie)
	return nil
}

func (s *Store) add(key [sha256.Size]byte, session *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session.slots = newSlots()
	own := s.byUser[session.User.Username]
	own = append(own, session)
	session.slots = own[0].slots // All of a person's sessions share those of the first.
	s.sessions.Store(key, session)
	if len(own) > MaxPerUser {
		own[0].End()
		own = slices.Delete(own, 0, 1)
	}
	s.byUser[session.User.Username] = own
}

func (s *Store) remove(key [sha256.Size]byte, session *Session) {
	s.sessions.Delete(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	name := session.User.Username
	s.byUser[name] = slices.DeleteFunc(s.byUser[name], func(other *Session) bool { return other == session })
	if len(s.byUser[name]) == 0 {
		delete(s.byUser, name)
	}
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
