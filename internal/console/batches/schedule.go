package batches

import (
	"cmp"
	"fmt"
	"time"
	_ "time/tzdata" // the console's image has no zone files

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	startsPerPage = 20
	// maxLateness is how long after its time a start may be missing before the page says so.
	maxLateness = 2 * time.Minute
)

// schedulePage is what a schedule's page shows.
type schedulePage struct {
	*v1alpha1.AgentSchedule
	// starts are its runs and batches, and gaps say which of those the person may not list.
	starts              []metav1.Object
	pages               view.Pages
	gaps                []error
	loading             bool
	mayChange, mayStart bool
	refusal             error
}

// scheduleState is a schedule's badge. If the schedule is not firing as its timetable says, why is set.
type scheduleState struct {
	tone       view.Tone
	label, why string
}

func stateOfSchedule(s *v1alpha1.AgentSchedule, now time.Time) scheduleState {
	ready := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionReady)
	switch next := s.Status.NextScheduleTime; {
	case s.Spec.Suspend:
		return scheduleState{view.Neutral, "Suspended", "It starts nothing until it is resumed. If it has missed a start by then, the latest happens at once, unless its starting deadline has passed."}
	case ready == nil:
		return scheduleState{view.Neutral, "Pending", "The manager has not seen this schedule yet. If that lasts, check that it runs and serves this namespace."}
	case ready.Status != metav1.ConditionTrue:
		return scheduleState{view.Bad, "Stuck", ready.Reason + ": " + ready.Message}
	case ready.Reason == v1alpha1.ReasonStartHeld:
		return scheduleState{view.Warning, "Held", ready.Message}
	case next != nil && now.Sub(next.Time) > maxLateness:
		return scheduleState{view.Warning, "Late", "Its next start is overdue. Check that the manager runs."}
	case ready.Reason == v1alpha1.ReasonStartMissed:
		return scheduleState{view.Warning, "Missed", ready.Message}
	}
	return scheduleState{view.Good, "Scheduled", ""}
}

func zoneOf(s *v1alpha1.AgentSchedule) string { return cmp.Or(s.Spec.TimeZone, "UTC") }

// clockTime gives a moment in the schedule's time zone.
func clockTime(s *v1alpha1.AgentSchedule, t *metav1.Time) string {
	zone, err := time.LoadLocation(zoneOf(s))
	if err != nil {
		zone = time.UTC
	}
	return t.In(zone).Format("Mon 2 Jan 15:04 MST")
}

// work says what a schedule starts, and returns the start of its prompt if the schedule has that itself.
func work(s *v1alpha1.AgentSchedule) (what, prompt string) {
	const maxPrompt = 600
	switch spec := s.Spec; {
	case spec.TemplateRef != nil:
		return "A run of the template " + spec.TemplateRef.Name, ""
	case spec.NamedTemplate() != nil:
		return "A batch of the template " + spec.NamedTemplate().Name, ""
	case spec.BatchTemplate != nil:
		return "A batch", text.Cut(spec.BatchTemplate.Spec.Template.Spec.Prompt, maxPrompt)
	}
	return "A run", text.Cut(s.Spec.RunTemplate.Spec.Prompt, maxPrompt)
}

func onOverlap(s *v1alpha1.AgentSchedule) string {
	switch s.Spec.ConcurrencyPolicy {
	case v1alpha1.ConcurrencyForbid:
		return "Waits for it"
	case v1alpha1.ConcurrencyReplace:
		return "Cancels it"
	}
	return "Starts another"
}

func historyOf(s *v1alpha1.AgentSchedule) string {
	return fmt.Sprintf("The schedule keeps the latest %d that succeeded and %d that did not, and deletes the rest.",
		*cmp.Or(s.Spec.SuccessfulHistoryLimit, new(int32(v1alpha1.DefaultSuccessfulHistory))),
		*cmp.Or(s.Spec.FailedHistoryLimit, new(int32(v1alpha1.DefaultFailedHistory))))
}

func followScheduleRuns(r *web.Request, changed func()) error {
	return follow(index.Outcomes(v1alpha1.ScheduleLabel, r.Name()))(r, changed)
}

func showSchedule(r *web.Request) (web.Response, error) {
	s, err := r.Client.Schedule(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	return renderSchedule(r, s, nil)
}

func renderSchedule(r *web.Request, s *v1alpha1.AgentSchedule, refusal error) (web.Response, error) {
	p := schedulePage{AgentSchedule: s, refusal: refusal, mayChange: may(r, "patch", "agentschedules", s.Name), mayStart: may(r, "create", startResource(s), "")}
	runs, runsErr := ownedRuns(r, v1alpha1.ScheduleLabel, s)
	batches, batchesErr := index.Read(r.Context(), r.Session.Index, index.Batches, r.Namespace)
	for _, err := range []error{runsErr, batchesErr} {
		if client.LacksRight(err) {
			p.gaps = append(p.gaps, err)
		} else if err != nil {
			return nil, err
		}
	}
	for _, run := range runs.Items {
		p.starts = append(p.starts, run)
	}
	for _, b := range batches.Items {
		if metav1.IsControlledBy(b, s) {
			p.starts = append(p.starts, b)
		}
	}
	sortNewestFirst(p.starts)
	p.starts, p.pages = web.Paginate(r, p.starts, startsPerPage)
	p.loading = runs.Loading || batches.Loading
	return web.Page{Title: s.Name, Section: consolepath.Batches, Live: true, Status: statusOf(refusal), Body: scheduleBody(p)}, nil
}

func changeSchedule(r *web.Request) (web.Response, error) {
	s, err := r.Client.Schedule(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	action := r.Field("action")
	notice, known := map[string]string{
		"suspend": "The schedule is suspended. What it has started goes on.",
		"resume":  "The schedule is resumed. If it has missed a start, the latest happens now, unless its starting deadline has passed.",
	}[action]
	if !known {
		return renderSchedule(r, s, web.BadInput("a schedule has no action %q; use the page's buttons", action))
	}
	if err := r.CheckShown(s); err != nil {
		return renderSchedule(r, s, err)
	}
	if err := r.Client.SuspendSchedule(r.Context(), s, action == "suspend"); err != nil {
		return renderSchedule(r, s, err)
	}
	return web.Redirect{To: r.With(), Notice: notice}, nil
}
