//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

// tableCell is a cell of the table. An empty field stands for all.
type tableCell struct {
	kind   schedule.Kind
	moment schedule.Moment
}

type counts map[tableCell]int

var (
	allKinds   = slices.Concat(schedule.Common, []schedule.Kind{schedule.KillHarness}, schedule.Long)
	allMoments = slices.Concat(schedule.Moments, schedule.PublishingMoments)
)

func countHits(e check.Evidence) counts {
	hits := counts{}
	for _, run := range e.Runs {
		for _, h := range run.Hits {
			for _, cell := range []tableCell{{h.Kind, h.Moment}, {kind: h.Kind}, {moment: h.Moment}, {}} {
				hits[cell]++
			}
		}
	}
	return hits
}

func (c counts) print(w io.Writer) {
	row := func(label string, cell func(schedule.Moment) any, all any) {
		line := fmt.Sprintf("%-20s", label)
		for _, moment := range allMoments {
			line += fmt.Sprintf("%10v", cell(moment))
		}
		_, _ = fmt.Fprintf(w, "%s%10v\n", line, all)
	}
	row("Faults that hit", func(m schedule.Moment) any { return m }, "all")
	for _, kind := range allKinds {
		if all := c[tableCell{kind: kind}]; all > 0 {
			row(string(kind), func(m schedule.Moment) any { return c[tableCell{kind, m}] }, all)
		}
	}
	row("all", func(m schedule.Moment) any { return c[tableCell{moment: m}] }, c[tableCell{}])
}

// shortfalls returns a line for each count that is too low to show anything.
func (c counts) shortfalls(plan schedule.Schedule) (lines []string) {
	need := func(what string, cell tableCell, least int) {
		if c[cell] < least {
			lines = append(lines, fmt.Sprintf("only %d faults hit %s, and %d must", c[cell], what, least))
		}
	}
	need("in all", tableCell{}, plan.Faults)
	for _, kind := range allKinds {
		need("as "+string(kind), tableCell{kind: kind}, plan.Kinds[kind])
	}
	for _, moment := range allMoments {
		need("at "+string(moment), tableCell{moment: moment}, plan.Moments[moment])
	}
	return lines
}

func summarise(w io.Writer, e check.Evidence) {
	phases, answers, told := map[v1alpha1.RunPhase]int{}, map[schedule.Answer]int{}, map[string]int{}
	effects, publishing, pullRequests, harnesses, retold := 0, 0, 0, 0, 0
	for _, run := range e.Runs {
		phases[run.Phase]++
		effects += len(run.At(schedule.Acting))
		if run.Publication != nil {
			publishing++
			pullRequests += len(run.Forge.PullRequests)
		}
		if run.Harness {
			harnesses++
			retold += len(run.Retold())
		}
		for _, d := range run.Decisions {
			answers[d.Answer]++
		}
		for _, result := range run.Results() {
			for _, words := range []string{check.Interrupted, check.Blocked, check.Expired} {
				told[words] += strings.Count(result, words)
			}
		}
	}
	_, _ = fmt.Fprintf(w, "\nRuns: %d succeeded, %d failed, %d cancelled.\n", phases[v1alpha1.RunSucceeded], phases[v1alpha1.RunFailed], phases[v1alpha1.RunCancelled])
	_, _ = fmt.Fprintf(w, "Calls: %d had an effect, %d were reported as interrupted, %d were blocked.\n", effects, told[check.Interrupted], told[check.Blocked])
	_, _ = fmt.Fprintf(w, "Approvals: %d approved, %d edited, %d rejected, %d expired.\n",
		answers[schedule.Approve], answers[schedule.Edit], answers[schedule.Reject], told[check.Expired])
	if harnesses > 0 {
		_, _ = fmt.Fprintf(w, "Harnesses: %d runs, in which %d results came in the prompt of a resumed session.\n", harnesses, retold)
	}
	if publishing > 0 {
		_, _ = fmt.Fprintf(w, "Pull requests: %d, from %d runs that were to open one.\n", pullRequests, publishing)
	}
}
