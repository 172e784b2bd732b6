package rundetail

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// fact is a line of the details. It is a link if it has a path.
type fact struct{ term, value, path string }

func (p page) facts() (facts []fact) {
	namespace := p.object.GetNamespace()
	add := func(term, value string, path func(namespace, name string) string) {
		switch {
		case value == "":
		case path == nil:
			facts = append(facts, fact{term: term, value: value})
		default:
			facts = append(facts, fact{term, value, path(namespace, value)})
		}
	}
	add("Created by", p.object.GetAnnotations()[v1alpha1.CreatorAnnotation], nil)
	if p.Run == nil {
		add("Template", p.Request.Spec.TemplateRef.Name, consolepath.Template)
		if from := p.Request.Spec.ContinueFrom; from != nil {
			add("Continues", from.Request, consolepath.Request)
		}
		return facts
	}
	spec, origin := p.Run.Spec, originOf(p.Run)
	add("Model", spec.Model.Name, nil)
	if spec.Harness != nil {
		add("Harness", spec.Harness.Name, nil)
	}
	if spec.PolicyRef != nil {
		add("Policy", spec.PolicyRef.Name, consolepath.Policy)
	} else {
		add("Policy", "None named", nil)
	}
	add("Sandbox", string(p.status.Sandbox), nil)
	add("Template", origin[v1alpha1.TemplateLabel], consolepath.Template)
	add("Request", origin[v1alpha1.RequestLabel], nil)
	add("Schedule", origin[v1alpha1.ScheduleLabel], consolepath.Schedule)
	add("Batch", origin[v1alpha1.BatchLabel], consolepath.Batch)
	add("Item", cmp.Or(p.Run.Annotations[v1alpha1.ItemAnnotation], origin[v1alpha1.ItemLabel]), nil)
	if spec.ContinueFrom != nil {
		add("Continues", spec.ContinueFrom.Run, consolepath.Run)
	}
	if spec.IsUnattended() {
		add("Approvals", "None, as it is unattended", nil)
	}
	add("Active time limit", view.Duration(spec.Limits.WithDefaults().ActiveTime.Duration), nil)
	if p.status.Restarts > 0 {
		add("Pods lost", view.Number(p.status.Restarts), nil)
	}
	if start, end := p.status.StartTime, p.status.CompletionTime; start != nil && end != nil {
		add("Took", view.Duration(max(end.Sub(start.Time), time.Second)), nil)
	}
	return facts
}

// originOf ignores the labels of a run that a user created. The runs of release 0.1.0 have only labels.
func originOf(run *v1alpha1.AgentRun) map[string]string {
	if origin := owned.Origin(run); len(origin) > 0 || metav1.GetControllerOf(run) == nil {
		return origin
	}
	return run.Labels
}
