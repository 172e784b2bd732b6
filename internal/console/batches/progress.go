package batches

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// segment is a stretch of a progress bar. Its positions are SVG percentages.
type segment struct {
	tone     view.Tone
	x, width string
}

func segments(s v1alpha1.AgentBatchStatus) (bar []segment) {
	percent := func(n int32) string { return fmt.Sprintf("%.2f%%", 100*float64(n)/float64(max(s.Total, 1))) }
	var start int32
	add := func(tone view.Tone, n int32) {
		if n > 0 {
			bar, start = append(bar, segment{tone, percent(start), percent(n)}), start+n
		}
	}
	add(view.Good, s.Succeeded)
	add(view.Bad, s.Failed)
	add(view.Warning, s.AwaitingApproval)
	add(view.Active, s.Active-s.AwaitingApproval)
	return bar
}

// counts says in words what the bar shows.
func counts(s v1alpha1.AgentBatchStatus) string {
	parts := []string{fmt.Sprintf("%s of %s succeeded", view.Number(s.Succeeded), view.Number(s.Total))}
	add := func(n int32, words string) {
		if n > 0 {
			parts = append(parts, view.Number(n)+" "+words)
		}
	}
	add(s.Failed, "failed")
	add(s.AwaitingApproval, "awaiting approval")
	add(s.Active-s.AwaitingApproval, "active")
	add(unstarted(s), "not started")
	if s.Total == 0 && !s.Phase.Final() {
		return "Its items are not counted yet"
	}
	return strings.Join(parts, ", ")
}

func unstarted(s v1alpha1.AgentBatchStatus) int32 { return s.Total - s.Succeeded - s.Failed - s.Active }

func stateOf(b *v1alpha1.AgentBatch) runstatus.State {
	return runstatus.FromConditions(b.Status.Phase, b.Status.Conditions)
}
