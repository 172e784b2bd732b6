package rundetail

import (
	"cmp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
)

// offers holds nil for each action that the person can take now, and else the reason why they cannot.
type offers struct{ cancel, suspend, followUp error }

func isCancelled(work client.Work) bool {
	return work.Run != nil && work.Run.Spec.Cancel || work.Request != nil && work.Request.Spec.Cancel
}

func offersFor(r *web.Request, work client.Work) (o offers, err error) {
	right := func(verb, resource, name string) error {
		missing := r.Client.CheckRight(r.Context(), verb, resource, name)
		if missing != nil && !client.LacksRight(missing) {
			err = missing
		}
		return missing
	}
	isOwnRequest := work.Request != nil && work.Request.Annotations[v1alpha1.CreatorAnnotation] == r.Session.User.Username
	if !work.Phase().Final() {
		o.followUp = web.Conflict("%s has not ended: wait for it, or cancel it", work.Name())
		if isCancelled(work) {
			o.cancel = web.Conflict("%s is being cancelled", work.Name())
			return offers{o.cancel, o.cancel, o.followUp}, nil
		}
		if work.Run != nil {
			o.suspend = right("patch", "agentruns", work.Run.Name)
			o.cancel = o.suspend
		} else {
			// Admission lets whoever may change runs cancel anyone's request.
			o.suspend, o.cancel = web.Conflict("only a run can be suspended"), right("patch", "agentruns", "")
		}
		if o.cancel != nil && isOwnRequest || o.cancel == nil && work.Run == nil {
			o.cancel = right("patch", "agentrequests", work.Request.Name)
		}
		return o, err
	}
	o.cancel = web.Conflict("%s has already ended as %s", work.Name(), work.Phase())
	o.suspend = o.cancel
	switch {
	case work.Run == nil || work.Run.Status.Outputs == nil:
		o.followUp = web.Conflict("%s has stored nothing to continue from: start a new run", work.Name())
	case work.Request == nil:
		o.followUp = right("create", "agentruns", "")
	case isOwnRequest:
		o.followUp = cmp.Or(right("create", "agentrequests", ""), checkTemplate(r, work.Request))
	default:
		o.followUp = web.Forbidden("only the creator of the request %s can continue it: ask them, or start a run from its template", work.Name())
	}
	return o, err
}

// checkTemplate says why a request's template allows no follow-up. If the template cannot be read, admission decides.
func checkTemplate(r *web.Request, request *v1alpha1.AgentRequest) error {
	name := request.Spec.TemplateRef.Name
	switch template, err := r.Client.Template(r.Context(), name); {
	case apierrors.IsNotFound(err):
		return web.Conflict("the template %s was deleted, and a follow-up needs it: start a run from another template", name)
	case err == nil && template.Object.Spec.ForbidFollowUps:
		return web.Conflict("the template %s forbids follow-ups: start a new run from it", name)
	}
	return nil
}
