package start

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// digestLength is how many hexadecimal digits of a digest are used.
const digestLength = 10

func showForm(r *web.Request) (web.Response, error) {
	template, err := r.Client.Template(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	f := newForm(template, rand.Text(), nil)
	f.refusal = r.Client.CheckRight(r.Context(), "create", "agentrequests", "")
	if f.refusal != nil && !client.LacksRight(f.refusal) {
		return nil, f.refusal
	}
	return f.page(http.StatusOK), nil
}

func submit(r *web.Request) (web.Response, error) {
	token, typed := r.Field("token"), typedValues(r)
	if r.Field("action") != "start" || token == "" {
		return nil, web.BadInput("the form is incomplete: reload the template's page, and fill it in again")
	}
	request := &v1alpha1.AgentRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: requestName(r.Name(), r.Session.User.Username, token, typed)},
		Spec:       v1alpha1.AgentRequestSpec{TemplateRef: v1alpha1.TemplateReference{Name: r.Name()}},
	}
	// This comes first, as the template may have been changed or deleted since the first post.
	if _, err := r.Client.EarlierRequest(r.Context(), request); err == nil {
		return started(request, true), nil
	}
	template, err := r.Client.Template(r.Context(), r.Name())
	if err != nil {
		return web.Page{Title: "Start " + r.Name(), Section: consolepath.Runs, Status: web.StatusOf(err), Body: unavailablePage(r.Name(), err, typed)}, nil
	}
	f := newForm(template, token, typed)
	if r.Field("version") != f.version() {
		f.problem = errors.New("the template was changed after you opened it, so nothing was started: check the form and what the run will do, then start it again")
		return f.page(http.StatusConflict), nil
	}
	if request.Spec.Parameters, f.problem = f.parameters(); f.problem != nil {
		return f.page(http.StatusBadRequest), nil //nolint:nilerr // The page shows the error.
	}
	return f.create(r, request), nil
}

// create first tries the request, so that the person sees admission's warnings before the run costs anything.
func (f *form) create(r *web.Request, request *v1alpha1.AgentRequest) web.Response {
	trial := *r.Client
	trial.Warn = func(warning string) { f.warnings = append(f.warnings, warning) }
	_, existed, err := trial.CreateRequestOnce(r.Context(), request, true)
	if err == nil && !existed {
		if len(f.warnings) > 0 && r.Field("warned") != f.warned() {
			return f.page(http.StatusOK)
		}
		_, existed, err = r.Client.CreateRequestOnce(r.Context(), request, false)
	}
	// A person who may not read requests is told only that the name is taken.
	if taken := apierrors.IsAlreadyExists(err); err == nil || taken {
		return started(request, existed || taken)
	}
	f.problem = err
	return f.page(web.StatusOf(err))
}

func started(request *v1alpha1.AgentRequest, existed bool) web.Redirect {
	notice := "You have requested the run " + request.Name + "."
	if existed {
		notice = "You had already requested this run, so no second one was started."
	}
	return web.Redirect{To: consolepath.Request(request.Namespace, request.Name), Notice: notice}
}

// typedValues returns the posted text of each parameter.
func typedValues(r *web.Request) map[string]string {
	typed := map[string]string{}
	for key := range r.PostForm {
		if name, found := strings.CutPrefix(key, fieldPrefix); found {
			typed[name] = r.Field(key)
		}
	}
	return typed
}

// requestName is the same for each post of one form with the same values, so the API server accepts only the first.
func requestName(template, user, token string, typed map[string]string) string {
	parts := []string{user, token}
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		parts = append(parts, name, typed[name])
	}
	room := validation.LabelValueMaxLength - len("-") - digestLength
	return strings.TrimRight(template[:min(len(template), room)], "-.") + "-" + digest(parts)
}

func digest(parts []string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))[:digestLength]
}
