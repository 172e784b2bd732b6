package schedule

import (
	"fmt"
	"strings"
	"time"
)

// PublicationID is the id that Gatehouse gives a run's first publication.
const PublicationID = "publish.1"

// IsPublication reports whether a call's id is that of a publication.
func IsPublication(id string) bool { return strings.HasPrefix(id, "publish.") }

// Publication is the step after a run's last turn. A person is asked about it, as about a call.
type Publication struct {
	Call Call
	// Faults are in the order of their moments, with at most one for each.
	Faults []Fault
}

// publishingKinds are the kinds that are aimed at publications.
var publishingKinds = []Kind{KillAgent, CutGateway, KillToolbox, KillManager, DeletePod, StopAPI, ForcePod}

// OnlyPublishing returns the few runs in which each kind meets each moment of publishing.
func OnlyPublishing(seed uint64) Schedule {
	s := Schedule{Runs: newGenerator(seed).publishingRuns(len(publishingKinds)), Faults: len(publishingKinds), Moments: map[Moment]int{}}
	for _, moment := range PublishingMoments {
		s.Moments[moment] = 1
	}
	return s
}

// publishingRuns returns n runs with persistence that are hit at every moment of publishing, and then the special cases.
func (d *generator) publishingRuns(n int) (runs []Run) {
	for i := range n {
		var faults []Fault
		if i%2 == 1 {
			faults = append(faults, Fault{Kind: KillAgent, Moment: []Moment{Asked, Claimed}[i/2%2]})
		}
		for j, moment := range PublishingMoments {
			f := d.fault(publishingKinds[(i+j)%len(publishingKinds)])
			f.Moment = moment
			faults = append(faults, f)
		}
		run := d.publishingRun(faults...)
		run.Persistent, run.Parks = true, i%2 == 0
		runs = append(runs, run)
	}
	// Without persistence the run fails, and its status must still lead to what it has pushed.
	for _, moment := range PublishingMoments {
		runs = append(runs, d.publishingRun(Fault{Kind: KillAgent, Moment: moment}))
	}
	return append(runs, d.publishingRun(Fault{Kind: Race, Moment: Asked, Rivals: []Answer{Reject}}))
}

// publishingRun returns a run whose one call changes a file.
func (d *generator) publishingRun(faults ...Fault) Run {
	d.named++
	return Run{
		Name: fmt.Sprintf("run-%d", d.named), Provider: "custom", Turns: 1,
		Calls: []Call{{ID: CallID(1, 1), Turn: 1, Verdict: Allow}},
		Publication: &Publication{
			Call:   Call{ID: PublicationID, Turn: 2, Verdict: Ask, Answer: Approve, After: d.upTo(3 * time.Second)},
			Faults: faults,
		},
	}
}
