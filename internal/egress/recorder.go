package egress

import (
	"sync"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxRecords = 200
	// maxDistinctRecords is how many more records are kept after maxRecords, if they differ from all earlier records. A
	// download with many connections therefore cannot hide a refusal or another host.
	maxDistinctRecords = 100
	maxText            = 512
)

// recorder passes a session's connections to Session.Record, and limits their number.
type recorder struct {
	record func(Connection)

	mu            sync.Mutex
	seen          map[Connection]bool
	kept, omitted int
}

func (r *recorder) add(c Connection) {
	c.Host, c.Refused = text.Line(c.Host, maxText), text.Line(c.Refused, maxText)
	key := Connection{Host: c.Host, Port: c.Port, Refused: c.Refused, Credential: c.Credential}
	r.mu.Lock()
	defer r.mu.Unlock()
	// The first use of each credential is always recorded. The policy limits how many hosts have a credential.
	firstUse := c.Credential && c.Refused == "" && !r.seen[key]
	if r.kept >= maxRecords+maxDistinctRecords && !firstUse || r.kept >= maxRecords && r.seen[key] {
		r.omitted++
		return
	}
	r.kept++
	r.seen[key] = true
	r.record(c)
}

func (r *recorder) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.omitted > 0 {
		r.record(Connection{Omitted: r.omitted})
		r.omitted = 0
	}
}
