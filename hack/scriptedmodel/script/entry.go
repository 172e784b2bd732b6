package script

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"
)

// maxRecordedTokens bounds a script's log, about 64 MiB, as every request repeats the whole history.
const maxRecordedTokens = 16 << 20

// entry is a stored script, and what has been asked of it.
type entry struct {
	compiledScript

	mu       sync.Mutex
	requests []Request
	tokens   int
	// failures counts how often each request has failed since it was last answered.
	failures map[[sha256.Size]byte]int
	// played has the index of the step that answered each turn, which a compacted history no longer shows.
	played map[turnKey]int
}

func newEntry(p compiledScript) *entry {
	return &entry{compiledScript: p, failures: map[[sha256.Size]byte]int{}, played: map[turnKey]int{}}
}

func (e *entry) record(req Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	req.Time = time.Now()
	e.requests = append(e.requests, req)
	e.tokens += estimate(req, Message{}).input
	for e.tokens > maxRecordedTokens {
		e.tokens -= estimate(e.requests[0], Message{}).input
		e.requests = slices.Delete(e.requests, 0, 1)
	}
}

func (e *entry) recorded() []Request {
	e.mu.Lock()
	defer e.mu.Unlock()
	return append([]Request{}, e.requests...)
}

// countFailure reports whether a request must fail again, and counts the failure. An answer resets the count for the next run.
func (e *entry) countFailure(req Request, times int) bool {
	if times == 0 {
		return true
	}
	key := sha256.Sum256(fmt.Append(nil, req.Protocol, req.System, req.Messages))
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.failures[key] == times {
		delete(e.failures, key)
		return false
	}
	e.failures[key]++
	return true
}
