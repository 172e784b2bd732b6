package rundetail

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
)

// task returns what the run is for.
func (p page) task() string {
	switch {
	case p.Run != nil:
		return p.Run.Spec.Prompt
	case p.Request.Spec.ContinueFrom != nil:
		return p.Request.Spec.ContinueFrom.Message
	}
	return ""
}

// noRun says why a request has no run to show.
func (p page) noRun() string {
	switch {
	case p.Request.Status.RunUID != "":
		return "The run of this request was deleted, or you may not read it. This is what the request has kept of its status."
	case p.state.Phase.Final():
		return "This request ended without a run."
	}
	return "This request has no run yet. The page leads to the run once there is one."
}

func jsonText(value *runtime.RawExtension) string { return indented(json.RawMessage(value.Raw)) }

func pullRequestTone(pr *v1alpha1.PullRequestStatus) view.Tone {
	switch {
	case pr.Published():
		return view.Good
	case pr.State == v1alpha1.PullRequestNotPublished:
		return view.Warning
	}
	return view.Neutral
}
