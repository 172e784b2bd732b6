package mcp

import (
	"sync"
	"time"
)

// maxTTL caps a server's ttlMs.
const maxTTL = 24 * time.Hour

// freshness tracks whether the last list of tools can still be used.
type freshness struct {
	mu sync.Mutex
	// invalid says that the tools have changed since they were listed, or that a notification may have been missed.
	invalid bool
	// subscribed says that an HTTP server's stream of notifications is open.
	subscribed bool
	// expires is when the first page's ttlMs runs out, among the pages that have one. lacksTTL says that a page has none.
	expires  time.Time
	lacksTTL bool
}

// beginListing forgets the last list. What happens from now on counts against the new one.
func (f *freshness) beginListing() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.invalid, f.expires, f.lacksTTL = false, time.Time{}, false
}

func (f *freshness) addPage(ttlMs int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ttlMs <= 0 {
		f.lacksTTL = true
		return
	}
	expires := time.Now().Add(time.Duration(min(int64(ttlMs), maxTTL.Milliseconds())) * time.Millisecond)
	if f.expires.IsZero() || expires.Before(f.expires) {
		f.expires = expires
	}
}

func (f *freshness) invalidate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.invalid = true
}

// setSubscribed also invalidates the list when a stream opens or ends, as nothing is announced between streams.
func (f *freshness) setSubscribed(subscribed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.invalid = f.invalid || f.subscribed != subscribed
	f.subscribed = subscribed
}

// stale reports whether to list again. If needsStream is set, a list without a TTL is good only while a stream is open.
func (f *freshness) stale(needsStream bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	expired := !f.expires.IsZero() && !time.Now().Before(f.expires)
	return f.invalid || expired || f.lacksTTL && needsStream && !f.subscribed
}

// Stale reports whether the server's tools may have changed since they were listed.
func (s *Session) Stale() bool {
	server := s.client.InitializeResult()
	if server.ProtocolVersion > handshakeVersion {
		return s.freshness.stale(true)
	}
	// An older server either keeps its tools for the session, or announces changes. A program needs no stream for that.
	announces := server.Capabilities != nil && server.Capabilities.Tools != nil && server.Capabilities.Tools.ListChanged
	return s.freshness.stale(announces && s.server.URL != "")
}
