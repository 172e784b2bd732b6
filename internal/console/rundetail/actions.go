package rundetail

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
)

// act does what a form asks for, if the form showed this very run or request.
func act(r *web.Request, work client.Work) (web.Response, error) {
	var objects []metav1.Object
	if work.Run != nil {
		objects = append(objects, work.Run)
	}
	if work.Request != nil {
		objects = append(objects, work.Request)
	}
	if err := r.CheckShown(objects...); err != nil {
		return show(r, work, err)
	}
	done := web.Redirect{To: newPage(r, work).path}
	var err error
	switch action := r.Field("action"); action {
	case "cancel":
		done.Notice, err = "Cancelled. What was done so far is kept.", cancel(r, work)
	case "suspend":
		done.Notice, err = "Suspended. Calls that are under way will end first.", suspend(r, work, true)
		if err == nil && work.Run.Spec.Persistence == nil && work.Run.Status.StartTime != nil {
			done.Notice += " The run has no persistence, so it keeps its pod, and fails if that is lost."
		}
	case "resume":
		done.Notice, err = "Resumed.", suspend(r, work, false)
	case "continue":
		done, err = followUp(r, work)
	default:
		return nil, web.BadInput("there is no action %.40q: reload the page", action)
	}
	if err != nil {
		return show(r, work, err)
	}
	return done, nil
}

func cancel(r *web.Request, work client.Work) error {
	switch phase := work.Phase(); {
	case phase.Final() && phase != v1alpha1.RunCancelled:
		return web.Conflict("%s has already ended as %s", work.Name(), phase)
	case work.Request != nil:
		return r.Client.CancelRequest(r.Context(), work.Request)
	}
	return r.Client.CancelRun(r.Context(), work.Run)
}

func suspend(r *web.Request, work client.Work, suspended bool) error {
	o, err := offersFor(r, work)
	if err := cmp.Or(err, o.suspend); err != nil {
		return err
	}
	return r.Client.SuspendRun(r.Context(), work.Run, suspended)
}
