package session

import (
	"slices"
	"sync"
	"sync/atomic"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// policyLog knows which versions of the policies the journal named last.
type policyLog struct {
	recording sync.Mutex
	last      atomic.Pointer[[]journal.PolicyVersion]
}

func (p *policyLog) apply(e journal.Entry) {
	if e.Type == journal.Start || e.Type == journal.Policy {
		p.last.Store(new(e.Policies))
	}
}

// RecordPolicies journals the versions of the policies in force, if they have changed. It does nothing before the
// journal has its start.
func (s *Session) RecordPolicies() error {
	s.policies.recording.Lock()
	defer s.policies.recording.Unlock()
	lease, last := s.Lease.Current(), s.policies.last.Load()
	if last == nil || lease.Gate == nil || slices.Equal(*last, lease.PolicyVersions) {
		return nil
	}
	// The other observers have no use for the entry, and not all of them are safe to call from any goroutine.
	e := journal.Entry{Type: journal.Policy, Policies: lease.PolicyVersions}
	if err := s.Journal.Append(e); err != nil {
		return err
	}
	s.policies.apply(e)
	return nil
}
