package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// tally sums up some runs.
type tally struct {
	succeeded, failed, cancelled, unfinished int
	cost                                     money.Total
	// unpriced counts the runs with no known cost, and partial those with only a part of it.
	unpriced, partial int
	tokens            int64
}

func (t *tally) add(run *v1alpha1.AgentRun, cost money.Total) {
	switch run.Status.Phase {
	case v1alpha1.RunSucceeded:
		t.succeeded++
	case v1alpha1.RunFailed:
		t.failed++
	case v1alpha1.RunCancelled:
		t.cancelled++
	default:
		t.unfinished++
	}
	t.cost = t.cost.Add(cost)
	t.tokens += run.Status.Usage.InputTokens + run.Status.Usage.OutputTokens
	switch {
	case !cost.Partial():
	case cost.Known.IsPositive():
		t.partial++
	default:
		t.unpriced++
	}
}

func (t tally) ended() int { return t.succeeded + t.failed + t.cancelled }
func (t tally) runs() int  { return t.ended() + t.unfinished }

// group is the tally of a namespace or a model.
type group struct {
	name string
	tally
}

// runFigures sums up the runs that were created in a period.
type runFigures struct {
	total                tally
	buckets              []tally
	byNamespace, byModel []group
	asking, blocking     ruleCounts
}

func sumRuns(p period, runs []*v1alpha1.AgentRun) runFigures {
	f := runFigures{buckets: make([]tally, p.buckets)}
	namespaces, models := groups{}, groups{}
	for _, run := range runs {
		bucket, within := p.bucket(run.CreationTimestamp.Time)
		if !within {
			continue
		}
		cost := money.OfRun(run.Status.Usage)
		for _, t := range []*tally{&f.total, &f.buckets[bucket], namespaces.of(run.Namespace), models.of(run.Spec.Model.Name)} {
			t.add(run, cost)
		}
		f.asking.add(run, func(v v1alpha1.Verdicts) int32 { return v.Approve })
		f.blocking.add(run, func(v v1alpha1.Verdicts) int32 { return v.Block })
	}
	f.byNamespace, f.byModel = namespaces.costliestFirst(), models.costliestFirst()
	return f
}

type groups map[string]*group

func (g groups) of(name string) *tally {
	if g[name] == nil {
		g[name] = &group{name: name}
	}
	return &g[name].tally
}

func (g groups) costliestFirst() (sorted []group) {
	for _, one := range g {
		sorted = append(sorted, *one)
	}
	slices.SortFunc(sorted, func(a, b group) int {
		return cmp.Or(b.cost.Known.Cmp(a.cost.Known), cmp.Compare(b.runs(), a.runs()), cmp.Compare(a.name, b.name))
	})
	return sorted
}

func (t tally) spent() string { return t.cost.Rounded().String() }

// successRate rounds down, so that it is 100% only if all runs succeeded.
func (t tally) successRate() string {
	if t.ended() == 0 {
		return "None ended"
	}
	return fmt.Sprintf("%d%%", 100*t.succeeded/t.ended())
}

// costNote says how much of the cost is unknown, or else what it bought.
func (t tally) costNote() string {
	var gaps []string
	if t.unpriced > 0 {
		gaps = append(gaps, "unknown for "+view.Count(t.unpriced, "run"))
	}
	if t.partial > 0 {
		gaps = append(gaps, "partly known for "+view.Count(t.partial, "run"))
	}
	if len(gaps) == 0 {
		return "for " + view.Count(t.tokens, "token")
	}
	return strings.Join(gaps, ", ")
}
