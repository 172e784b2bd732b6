package rundetail

import (
	"cmp"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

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
		err = web.Conflict("%s exists, and is not a follow-up with this message: continue that one if it is the latest, or choose another name", name)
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
