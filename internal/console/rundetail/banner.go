package rundetail

import (
	"cmp"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
)

// banner says why a run is not simply working or done.
type banner struct {
	tone                   view.Tone
	title, message, advice string
}

func (p page) banner() *banner {
	s := p.state
	switch {
	case s.Phase == v1alpha1.RunFailed:
		return &banner{view.Bad, "Failed: " + s.Reason, s.Message, advice[s.Reason]}
	case s.Phase == v1alpha1.RunCancelled:
		title := "Cancelled"
		if by := p.object.GetAnnotations()[v1alpha1.CancelledByAnnotation]; by != "" {
			title += " by " + by
		}
		return &banner{tone: view.Neutral, title: title, message: s.Message}
	case s.Phase.Final() && p.status.Usage.Unanswered > 0:
		message := fmt.Sprintf("Calls that did not run because nobody answered: %d.", p.status.Usage.Unanswered)
		return &banner{view.Warning, "Some calls got no answer", message, "Check that the work is complete without them."}
	case s.Phase.Final():
		return nil
	case s.Stuck:
		return &banner{view.Bad, "Stuck: " + s.Reason, s.Message, cmp.Or(advice[s.Reason], "Fix what the message names.") + " It goes on once the cause is gone."}
	case isCancelled(p.Work):
		return &banner{tone: view.Neutral, title: "Being cancelled", message: "What was done so far is kept."}
	case s.Reason == v1alpha1.ReasonWorking, p.status.PendingApproval != "" && s.Phase == v1alpha1.RunAwaitingApproval:
		return nil
	case s.Message != "":
		return &banner{tone: view.Neutral, title: s.Reason, message: s.Message}
	case s.Phase == "" || s.Phase == v1alpha1.RunPending:
		return &banner{view.Neutral, "Waiting for the manager", "It has not seen this " + p.noun + " yet.", "If this lasts, check that the manager is running."}
	}
	return nil
}
