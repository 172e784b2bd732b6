package egress

import (
	"sync"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxRecords = 200
	// Past maxRecords, so many more are kept if they tell something new, so that a busy download
	// does not hide a refusal or another host.
	maxNovelRecords = 100
	maxText         = 512
)

// ledger bounds the records of one session.
type ledger struct {
	record func(Connection)

	mu            sync.Mutex
	seen          map[Connection]bool
	kept, omitted int
}

func (l *ledger) add(c Connection) {
	c.Host, c.Refused = text.Line(c.Host, maxText), text.Line(c.Refused, maxText)
	kind := Connection{Host: c.Host, Port: c.Port, Refused: c.Refused, Credential: c.Credential}
	l.mu.Lock()
	defer l.mu.Unlock()
	// The policy bounds the hosts that have a credential, so there is always room for the first use of each.
	firstUse := c.Credential && c.Refused == "" && !l.seen[kind]
	if l.kept >= maxRecords+maxNovelRecords && !firstUse || l.kept >= maxRecords && l.seen[kind] {
		l.omitted++
		return
	}
	l.kept++
	l.seen[kind] = true
	l.record(c)
}

func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.omitted > 0 {
		l.record(Connection{Omitted: l.omitted})
		l.omitted = 0
	}
}
