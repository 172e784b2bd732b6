package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// perRun is small, as each restart of a run waits twice as long as the last.
	perRun = 4
	// Each common kind and each moment must have one in every share faults: ten in 200.
	share = 20
	// stranded is how many agents share the one freeze of the kubelet.
	stranded = 3
)

// quick are the kinds that hold up no other run, and their own for seconds only.
var quick = []Kind{KillAgent, KillToolbox, DeletePod, CutGateway, DropStream, FillVolume, Race}

// Full returns a schedule with every kind. It plans a tenth more than must hit, as one fault can make the next miss.
func Full(seed uint64, faults int) Schedule {
	d := newGenerator(seed)
	each := max(1, faults/share)
	s := Schedule{Faults: faults, Kinds: map[Kind]int{}, Moments: map[Moment]int{}}
	kinds := []Kind{LongAPI, LongManagers, LongCut}
	for _, kind := range Common {
		s.Kinds[kind] = each
		kinds = append(kinds, slices.Repeat([]Kind{kind}, each+1)...)
	}
	for _, kind := range Long {
		s.Kinds[kind] = 1
	}
	for _, moment := range Moments {
		s.Moments[moment] = each
	}
	for len(kinds)+stranded < faults+faults/10 {
		kinds = append(kinds, pick(d, append(quick, KillAgent)...))
	}
	// These runs come first and together, since each needs its pod before the kubelet is frozen.
	for i := range stranded {
		s.Runs = append(s.Runs, d.run([]Fault{{Kind: StrandAgent, Moment: []Moment{Claimed, Intended, Acting}[i]}}))
	}
	s.Runs = append(s.Runs, d.runs(kinds, perRun)...)

	// These are spread among the others, so that they meet the outages that are aimed at those.
	for _, run := range slices.Concat(d.publishingRuns(max(len(publishingKinds), each)), d.harnessRuns()) {
		s.Runs = slices.Insert(s.Runs, stranded+d.IntN(len(s.Runs)-stranded+1), run)
	}
	for _, moment := range PublishingMoments {
		s.Moments[moment] = max(1, each/2)
	}
	s.Kinds[KillHarness] = len(Moments) / 2
	return s
}

// Short returns a schedule of the quick kinds.
func Short(seed uint64) Schedule {
	s := Schedule{Runs: newGenerator(seed).runs(slices.Repeat(quick, 2), 2), Faults: len(quick), Kinds: map[Kind]int{}}
	for _, kind := range quick {
		s.Kinds[kind] = 1
	}
	return s
}

// Broken returns one run whose agent repeats interrupted calls, and is killed after an effect.
func Broken() Schedule {
	call := Call{ID: CallID(1, 1), Turn: 1, Verdict: Allow, Fault: &Fault{Kind: KillAgent, Moment: Executed}}
	return Schedule{Faults: 1, Runs: []Run{{Name: "broken-1", Provider: "custom", Persistent: true, Turns: 1, Calls: []Call{call}}}}
}

type generator struct {
	*rand.Rand
	named int
	// next is each kind's position in Moments, so that every kind cycles through all moments.
	next map[Kind]int
}

func newGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), next: map[Kind]int{}}
}

func pick[T any](d *generator, from ...T) T { return from[d.IntN(len(from))] }

func (d *generator) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d *generator) upTo(most time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(most))).Round(time.Millisecond)
}

func (d *generator) runs(kinds []Kind, size int) (runs []Run) {
	d.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	var faults []Fault
	for _, kind := range kinds {
		f := d.fault(kind)
		// All Approvals of such a run expire within seconds, so a fault that waits for one to be approved would miss.
		if slices.Contains(f.Rivals, Expire) {
			runs = append(runs, d.run([]Fault{f}))
			continue
		}
		faults = append(faults, f)
		// A run whose only lost pod is its last fault can do without persistence.
		last := slices.Contains(f.Rivals, Cancel) || kind.EndsPod() && d.oneIn(4)
		if last || len(faults) == size {
			runs, faults = append(runs, d.run(faults)), nil
		}
	}
	if len(faults) > 0 {
		runs = append(runs, d.run(faults))
	}
	return runs
}

func (d *generator) fault(kind Kind) Fault {
	if _, begun := d.next[kind]; !begun {
		d.next[kind] = d.IntN(len(Moments))
	}
	d.next[kind]++
	f := Fault{Kind: kind, Moment: Moments[d.next[kind]%len(Moments)]}
	switch kind {
	case DropStream, LongAPI, LongManagers, LongCut:
		f.Moment = Thinking
	case Race:
		rivals := [][]Answer{{Reject}, {Expire}, {Cancel}, {Reject, Expire}, {Reject, Cancel}, {Reject, Expire, Cancel}}
		f.Moment, f.Rivals = Asked, rivals[d.next[kind]%len(rivals)]
	case StopAPI:
		f.Lasts = d.upTo(time.Second)
	case CutGateway:
		f.Lasts = time.Second + d.upTo(5*time.Second)
	case KillManager:
		f.Leader = d.oneIn(3)
	}
	return f
}

// run returns a run that can reach all of the faults, one in each turn.
func (d *generator) run(faults []Fault) Run {
	d.named++
	r := Run{Name: fmt.Sprintf("run-%d", d.named), Provider: pick(d, "custom", "anthropic"), Parallel: d.oneIn(3)}
	needsVolume, needsPod := false, false
	for i, f := range faults {
		needsVolume = needsVolume || f.Kind == FillVolume || f.Kind == StrandAgent || f.Kind.EndsPod() && i < len(faults)-1
		needsPod = needsPod || f.Moment == Asked && f.Kind != Race && !f.Kind.HitsAll()
		r.ShortTimeout = r.ShortTimeout || slices.Contains(f.Rivals, Expire)
	}
	r.Persistent = needsVolume || d.oneIn(3)
	r.Parks = r.Persistent && !needsPod && d.oneIn(2)
	for _, f := range faults {
		d.addTurn(&r, &f)
	}
	d.addTurn(&r, nil)
	return r
}

func (d *generator) addTurn(r *Run, f *Fault) {
	r.Turns++
	calls := 1 + d.IntN(2)
	if r.Parallel {
		calls++
	}
	target := d.IntN(calls)
	for i := range calls {
		c := Call{ID: CallID(r.Turns, i+1), Turn: r.Turns, Verdict: pick(d, Allow, Allow, Allow, Ask, Block)}
		answers := []Answer{Approve, Edit, Reject}
		if f != nil && i == target {
			c.Fault, c.Verdict, answers = f, pick(d, Allow, Allow, Ask), []Answer{Approve, Approve, Edit}
			if f.Moment == Asked || f.Moment == Claimed {
				c.Verdict = Ask
			}
		}
		if c.Verdict == Ask {
			c.Answer, c.After = pick(d, answers...), d.upTo(2*time.Second)
		}
		r.Calls = append(r.Calls, c)
	}
}
