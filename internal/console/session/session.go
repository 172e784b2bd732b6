// Package session holds who is signed in to the console. All that is read for a person lives in their Session, and ends
// with it.
package session

import (
	"context"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
)

// Session is one browser's sign-in.
type Session struct {
	// User is the person as the API server knows them.
	User authenticationv1.UserInfo
	// Client acts as User. Its namespace is empty.
	Client *client.Client
	Index  *index.Index

	ctx   context.Context
	end   context.CancelFunc
	slots slots

	mu     sync.Mutex
	notice string
	values map[any]any
}

// Context ends when the session does.
func (s *Session) Context() context.Context { return s.ctx }

// End signs the person out, and ends their requests and streams.
func (s *Session) End() { s.end() }

// SetNotice keeps a message for the next page.
func (s *Session) SetNotice(notice string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notice = notice
}

// TakeNotice returns the message that SetNotice kept, once.
func (s *Session) TakeNotice() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	notice := s.notice
	s.notice = ""
	return notice
}

// Value returns the session's one value of type T, which starts as the zero value. A page keeps its cache there.
func Value[T any](s *Session) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := (*T)(nil)
	if s.values[key] == nil {
		s.values[key] = new(T)
	}
	return s.values[key].(*T)
}
