package runlist

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxExcerpt = 200

// entry is a row of the list: a run, a request, or a run with its request.
type entry struct {
	*metav1.ObjectMeta
	run     *v1alpha1.AgentRun
	request *v1alpha1.AgentRequest
}

func entriesOf(runs index.Snapshot[*v1alpha1.AgentRun], requests []*v1alpha1.AgentRequest) []entry {
	// A new run has its request as its owner before the request names the run. An orphaned run has no owner.
	byUID, byRun := map[types.UID]*v1alpha1.AgentRequest{}, map[types.UID]*v1alpha1.AgentRequest{}
	for _, request := range requests {
		byUID[request.UID], byRun[request.Status.RunUID] = request, request
	}
	entries := make([]entry, 0, len(runs.Items))
	for _, run := range runs.Items {
		request := byRun[run.UID]
		if owner := metav1.GetControllerOfNoCopy(run); request == nil && owner != nil {
			request = byUID[owner.UID]
		}
		if request != nil {
			delete(byUID, request.UID)
		}
		entries = append(entries, entry{&run.ObjectMeta, run, request})
	}
	for _, request := range byUID {
		allRunsKnown := !runs.Loading && (runs.Only == nil || slices.Contains(runs.Only, request.Namespace))
		if request.Status.RunUID == "" || allRunsKnown {
			entries = append(entries, entry{&request.ObjectMeta, nil, request})
		}
	}
	return entries
}

func newestFirst(a, b entry) int {
	if order := b.CreationTimestamp.Compare(a.CreationTimestamp.Time); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
}

func (e entry) path() string {
	if e.run == nil {
		return consolepath.Request(e.Namespace, e.Name)
	}
	return consolepath.Run(e.Namespace, e.Name)
}

func (e entry) phase() string {
	return string(cmp.Or(client.Work{Run: e.run, Request: e.request}.Phase(), v1alpha1.RunPending))
}

func (e entry) state() runstatus.State {
	if e.run == nil {
		return client.RequestState(e.request)
	}
	return runstatus.Of(e.run)
}

func (e entry) creator() string { return e.Annotations[v1alpha1.CreatorAnnotation] }
func (e entry) item() string    { return e.Annotations[v1alpha1.ItemAnnotation] }
func (e entry) batch() string   { return e.Labels[v1alpha1.BatchLabel] }

// schedule looks at the request too, as a request hands no label down to its run.
func (e entry) schedule() string {
	if name := e.Labels[v1alpha1.ScheduleLabel]; name != "" || e.request == nil {
		return name
	}
	return e.request.Labels[v1alpha1.ScheduleLabel]
}

func (e entry) template() string {
	if e.run == nil {
		return e.request.Spec.TemplateRef.Name
	}
	return e.Labels[v1alpha1.TemplateLabel]
}

func (e entry) policy() string {
	if e.run == nil || e.run.Spec.PolicyRef == nil {
		return ""
	}
	return e.run.Spec.PolicyRef.Name
}

func (e entry) model() string {
	if e.run == nil {
		return ""
	}
	return e.run.Spec.Model.Name
}

// task returns the start of the prompt. A request has only its message or its parameters.
func (e entry) task() string {
	if e.run != nil {
		return e.run.Spec.Prompt
	}
	spec := &e.request.Spec
	if spec.ContinueFrom != nil {
		return spec.ContinueFrom.Message
	}
	var values map[string]any
	if spec.Parameters != nil {
		_ = json.Unmarshal(spec.Parameters.Raw, &values) // The API allows only an object.
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, name+": "+runtemplate.Text(values[name]))
	}
	return strings.Join(parts, ", ")
}

// excerpt returns as much of the task as a row has room for.
func (e entry) excerpt() string {
	return text.Start(strings.Join(strings.Fields(e.task()), " "), maxExcerpt)
}

// origin says where the entry is and what made it.
func (e entry) origin(withNamespace bool) string {
	var parts []string
	if withNamespace {
		parts = append(parts, e.Namespace)
	}
	switch {
	case e.run != nil:
	case e.request.Status.RunUID == "":
		parts = append(parts, "request without a run")
	case e.request.Status.Phase.Final():
		parts = append(parts, "request whose run was deleted")
	}
	switch {
	case e.schedule() != "":
		parts = append(parts, "schedule "+e.schedule())
	case e.batch() != "":
		parts = append(parts, "batch "+e.batch())
	case e.template() != "":
		parts = append(parts, "template "+e.template())
	}
	return strings.Join(parts, " · ")
}

// why returns the reason and the message of an entry that has failed or is held up.
func (e entry) why() string {
	s := e.state()
	held := s.Stuck || s.Phase == v1alpha1.RunPending && s.Reason != v1alpha1.ReasonPodStarting
	if s.Reason == "" || !held && s.Phase != v1alpha1.RunFailed {
		return ""
	}
	return s.Reason + ": " + s.Message
}

// duration returns the time since a run's agent started, waits included, or "" if it has not started.
func (e entry) duration(now time.Time) string {
	if e.run == nil || e.run.Status.StartTime == nil {
		return ""
	}
	if end := e.run.Status.CompletionTime; end != nil {
		now = end.Time
	}
	d := now.Sub(e.run.Status.StartTime.Time)
	if d < time.Minute {
		return view.Duration(d.Truncate(time.Second))
	}
	return view.Duration(d.Truncate(time.Minute))
}

func (e entry) cost() string {
	if e.run == nil {
		return view.Cost(e.request.Status.Usage)
	}
	return view.Cost(e.run.Status.Usage)
}

// pullRequest returns the label and the web address of a published pull request.
func (e entry) pullRequest() (label, address string) {
	var pr *v1alpha1.PullRequestStatus
	if e.run != nil {
		pr = e.run.Status.PullRequest
	} else {
		pr = e.request.Status.PullRequest
	}
	if !pr.Published() {
		return "", ""
	}
	label = "Pull request"
	if pr.Number > 0 {
		label = fmt.Sprintf("Pull request #%d", pr.Number)
	}
	if !view.IsWebAddress(pr.URL) {
		return label, ""
	}
	return label, pr.URL
}
