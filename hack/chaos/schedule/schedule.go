// Package schedule turns a seed into runs, and the faults that are aimed at them.
package schedule

import (
	"fmt"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
)

// Kind is a kind of fault.
type Kind string

// The kinds. docs/development/chaos.md says what each does.
const (
	KillAgent    Kind = "kill-agent"
	KillToolbox  Kind = "kill-toolbox"
	KillHarness  Kind = "kill-harness"
	DeletePod    Kind = "delete-pod"
	ForcePod     Kind = "force-delete-pod"
	KillManager  Kind = "kill-manager"
	StopAPI      Kind = "stop-api"
	CutGateway   Kind = "cut-gateway"
	DropStream   Kind = "drop-stream"
	FillVolume   Kind = "fill-volume"
	Race         Kind = "race"
	StrandAgent  Kind = "strand-agent"
	LongAPI      Kind = "long-stop-api"
	LongManagers Kind = "long-stop-managers"
	LongCut      Kind = "long-cut-gateway"
)

var (
	// Common are the kinds that a full schedule has many of.
	Common = []Kind{KillAgent, KillToolbox, DeletePod, ForcePod, KillManager, StopAPI, CutGateway, DropStream, FillVolume, Race}
	// Long are the kinds that outlast the lease. A schedule has only a few of them.
	Long = []Kind{StrandAgent, LongAPI, LongManagers, LongCut}
)

// EndsPod reports whether the run loses its pod.
func (k Kind) EndsPod() bool {
	return slices.Contains([]Kind{KillAgent, KillToolbox, KillHarness, DeletePod, ForcePod, StrandAgent}, k)
}

// HitsAll reports whether the fault affects every live run.
func (k Kind) HitsAll() bool {
	return slices.Contains([]Kind{KillManager, StopAPI, StrandAgent, LongAPI, LongManagers}, k)
}

// Moment is where a run is held while a fault is injected.
type Moment string

// The moments, in the order in which a call passes them.
const (
	// Thinking is while the model has the request for the call's turn.
	Thinking Moment = "thinking"
	// Asked is while the call's Approval is pending.
	Asked    Moment = "asked"
	Claimed         = Moment(failpoint.Claimed)
	Intended        = Moment(failpoint.Intended)
	// Acting is when the effect has happened, and the tool waits for its receipt.
	Acting   Moment = "acting"
	Executed        = Moment(failpoint.Executed)
)

// The moments that only a publication passes, once it is approved.
const (
	Committed = Moment(failpoint.Committed)
	Pushed    = Moment(failpoint.Pushed)
	Created   = Moment(failpoint.Created)
)

var (
	// Moments lists those of a call.
	Moments = []Moment{Thinking, Asked, Claimed, Intended, Acting, Executed}
	// PublishingMoments lists those of an approved publication.
	PublishingMoments = []Moment{Committed, Pushed, Created}
)

// Fault is aimed at one moment of one call.
type Fault struct {
	Kind   Kind
	Moment Moment
	// Lasts is how long a short outage or cut is kept up.
	Lasts time.Duration `json:",omitempty"`
	// Leader picks the manager to kill.
	Leader bool `json:",omitempty"`
	// Rivals are the answers that race with the approval.
	Rivals []Answer `json:",omitempty"`
}

// Verdict is what the policy says of a call.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Block Verdict = "block"
)

// Answer is what becomes of a question.
type Answer string

// The answers.
const (
	Approve Answer = "approve"
	Edit    Answer = "edit"
	Reject  Answer = "reject"
	Expire  Answer = "expire"
	Cancel  Answer = "cancel"
)

// Call has one effect, if it runs.
type Call struct {
	// ID is the id that Gatehouse will give the call.
	ID      string
	Turn    int
	Verdict Verdict
	// Answer is given After the question is seen.
	Answer Answer        `json:",omitempty"`
	After  time.Duration `json:",omitempty"`
	// OnceParked holds the answer back until the run is parked.
	OnceParked bool   `json:",omitempty"`
	Fault      *Fault `json:",omitempty"`
}

// CallID names a turn's call. Both count from 1.
func CallID(turn, call int) string { return fmt.Sprintf("%d.%d", turn, call) }

// Run is an AgentRun and what its model does.
type Run struct {
	Name     string
	Provider string
	// Parks says that a persistent run gives up its pod almost as soon as it asks.
	Persistent, Parks, Parallel bool
	// Harness says that the stand-in harness drives the run.
	Harness bool `json:",omitempty"`
	// ShortTimeout says that its Approvals expire within seconds.
	ShortTimeout bool
	// Turns counts the turns that have calls. One more turn gives the answer.
	Turns int
	Calls []Call
	// Publication is set for a run that ends in a pull request.
	Publication *Publication `json:",omitempty"`
}

// Call returns the call with an ID, or nil.
func (r Run) Call(id string) *Call {
	if i := slices.IndexFunc(r.Calls, func(c Call) bool { return c.ID == id }); i >= 0 {
		return &r.Calls[i]
	}
	return nil
}

// CallAt is like Call, but also knows the publication, to which it gives the fault for this moment.
func (r Run) CallAt(id string, moment Moment) *Call {
	if r.Publication == nil || !IsPublication(id) && !slices.Contains(PublishingMoments, moment) {
		return r.Call(id)
	}
	call := r.Publication.Call
	for i, f := range r.Publication.Faults {
		if f.Moment == moment {
			call.Fault = &r.Publication.Faults[i]
		}
	}
	return &call
}

// Schedule is the runs in the order in which they start, and how many faults must hit.
type Schedule struct {
	Runs    []Run
	Faults  int
	Kinds   map[Kind]int
	Moments map[Moment]int
}

// Count returns how many faults of a kind are aimed at calls.
func (s Schedule) Count(kind Kind) (n int) {
	for _, run := range s.Runs {
		for _, c := range run.Calls {
			if c.Fault != nil && c.Fault.Kind == kind {
				n++
			}
		}
	}
	return n
}
