package rundetail

import (
	"cmp"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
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
		o.followUp = conflict("%s has not ended: wait for it, or cancel it", work.Name())
		if isCancelled(work) {
			o.cancel = conflict("%s is being cancelled", work.Name())
			return offers{o.cancel, o.cancel, o.followUp}, nil
		}
		if work.Run != nil {
			o.suspend = right("patch", "agentruns", work.Run.Name)
			o.cancel = o.suspend
		} else {
			// Admission lets whoever may change runs cancel anyone's request.
			o.suspend, o.cancel = conflict("only a run can be suspended"), right("patch", "agentruns", "")
		}
		if o.cancel != nil && isOwnRequest || o.cancel == nil && work.Run == nil {
			o.cancel = right("patch", "agentrequests", work.Request.Name)
		}
		return o, err
	}
	o.cancel = conflict("%s has already ended as %s", work.Name(), work.Phase())
	o.suspend = o.cancel
	switch {
	case work.Run == nil || work.Run.Status.Outputs == nil:
		o.followUp = conflict("%s has stored nothing to continue from: start a new run", work.Name())
	case work.Request == nil:
		o.followUp = right("create", "agentruns", "")
	case isOwnRequest:
		o.followUp = right("create", "agentrequests", "")
	default:
		o.followUp = forbidden("only the creator of the request %s can continue it: ask them, or start a run from its template", work.Name())
	}
	return o, err
}

// act does what a form asks for, if the form showed this very run or request.
func act(r *web.Request, work client.Work) (web.Response, error) {
	uid := types.UID(r.Field("uid"))
	wasShown := work.Run != nil && work.Run.UID == uid || work.Request != nil && work.Request.UID == uid
	if !wasShown {
		return show(r, work, conflict("nothing was changed: %s was replaced by another of the same name after you opened it. This is the new one", r.Name()))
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
		return conflict("%s has already ended as %s", work.Name(), phase)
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

// followUp leads to the same follow-up if its form is sent again.
func followUp(r *web.Request, work client.Work) (done web.Redirect, err error) {
	o, err := offersFor(r, work)
	if err := cmp.Or(err, o.followUp); err != nil {
		return done, err
	}
	message, name := r.Field("message"), cmp.Or(strings.TrimSpace(r.Field("name")), work.FollowUpName())
	if strings.TrimSpace(message) == "" {
		return done, web.BadInput("the message is empty: say what the model should do next")
	}
	done.Notice = "Started " + name + "."
	r.Client.Warn = func(warning string) { done.Notice += " Warning: " + warning }
	if work.Request != nil {
		done.To, err = consolepath.Request(r.Namespace, name), createRequest(r, work, name, message)
	} else {
		done.To, err = consolepath.Run(r.Namespace, name), createRun(r, work.Run, name, message)
	}
	if errors.Is(err, client.ErrNameTaken) {
		err = conflict("%s exists, and is not a follow-up with this message: continue that one if it is the latest, or choose another name", name)
	}
	return done, err
}

func createRequest(r *web.Request, earlier client.Work, name, message string) error {
	request := client.FollowUpRequest(earlier.Request, name, message)
	request.Spec.ContinueFrom.RunUID = earlier.Run.UID
	stored, existed, err := r.Client.CreateRequestOnce(r.Context(), request, false)
	if existed && (!client.SameInput(stored, request) || stored.Spec.ContinueFrom.RunUID != earlier.Run.UID) {
		return client.ErrNameTaken
	}
	return err
}

func createRun(r *web.Request, earlier *v1alpha1.AgentRun, name, message string) error {
	run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.AgentRunSpec{Prompt: message}}
	client.MakeFollowUp(run, earlier)
	if _, err := r.Client.CreateRun(r.Context(), run, false); !apierrors.IsAlreadyExists(err) {
		return err
	}
	stored, err := r.Client.Run(r.Context(), name)
	if err == nil && (stored.Spec.Prompt != message || stored.Spec.ContinueFrom == nil || stored.Spec.ContinueFrom.UID != earlier.UID) {
		return client.ErrNameTaken
	}
	return err
}
