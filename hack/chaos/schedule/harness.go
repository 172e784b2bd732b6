package schedule

import (
	"fmt"
	"slices"
)

// harnessKinds are each aimed at every moment of the runs with a harness.
var harnessKinds = []Kind{KillAgent, KillHarness, DeletePod}

// OnlyHarness returns the few runs that a harness drives.
func OnlyHarness(seed uint64) Schedule {
	s := Schedule{Runs: newGenerator(seed).harnessRuns(), Kinds: map[Kind]int{}, Moments: map[Moment]int{}}
	for _, kind := range harnessKinds {
		s.Kinds[kind] = len(Moments) / 2
		s.Faults += s.Kinds[kind]
	}
	for _, moment := range Moments {
		s.Moments[moment] = 1
	}
	return s
}

// harnessRuns returns runs with two faults each, and then one that is parked for each answer.
func (d *generator) harnessRuns() (runs []Run) {
	var faults []Fault
	for _, kind := range harnessKinds {
		for _, moment := range Moments {
			faults = append(faults, Fault{Kind: kind, Moment: moment})
		}
	}
	for _, kind := range []Kind{KillToolbox, ForcePod, CutGateway, DropStream} {
		faults = append(faults, d.fault(kind))
	}
	d.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	for pair := range slices.Chunk(faults, 2) {
		run := d.harnessRun()
		for _, f := range pair {
			d.addTurn(&run, &f)
		}
		runs = append(runs, run)
	}
	for _, answer := range []Answer{Approve, Edit, Reject} {
		run := d.harnessRun()
		// The call that asks has one before it that has ended, and one after it that has not begun.
		run.Parks, run.Turns, run.Calls = true, 1, []Call{
			{ID: CallID(1, 1), Turn: 1, Verdict: Allow},
			{ID: CallID(1, 2), Turn: 1, Verdict: Ask, Answer: answer, OnceParked: true},
			{ID: CallID(1, 3), Turn: 1, Verdict: Allow},
		}
		runs = append(runs, run)
	}
	return runs
}

func (d *generator) harnessRun() Run {
	d.named++
	return Run{Name: fmt.Sprintf("run-%d", d.named), Provider: "anthropic", Harness: true, Persistent: true}
}
