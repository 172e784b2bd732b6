package batches

import (
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	runNowSuffix   = "/run"
	maxNamedStarts = 10
)

// runNowPage says what a start by hand would do. Its form holds the end of the new name, so a repeat starts nothing.
type runNowPage struct {
	*v1alpha1.AgentSchedule
	id      string
	notes   []string
	refusal error
}

func (p runNowPage) generation() string { return strconv.FormatInt(p.Generation, 10) }

func (p runNowPage) render(refusal error) (web.Response, error) {
	p.refusal = refusal
	p.notes = append(p.notes, client.StartNotes(p.AgentSchedule)...)
	if active := p.Status.Active; len(active) > 0 && p.Spec.ConcurrencyPolicy == v1alpha1.ConcurrencyReplace {
		p.notes = append(p.notes, "warning: this cancels "+text.List(active, maxNamedStarts, text.Name)+", as the schedule has concurrencyPolicy Replace")
	}
	return web.Page{Title: "Run " + p.Name + " now", Section: consolepath.Batches, Status: statusOf(p.refusal), Body: runNowBody(p)}, nil
}

// startResource returns the resource that a start by hand creates.
func startResource(s *v1alpha1.AgentSchedule) string {
	switch {
	case s.Spec.TemplateRef != nil:
		return "agentrequests"
	case s.Spec.BatchTemplate != nil:
		return "agentbatches"
	}
	return "agentruns"
}

// findStart returns the path of a start's page, and whether the start exists.
func findStart(r *web.Request, start client.Child) (path string, exists bool) {
	var err error
	switch name := start.GetName(); start.(type) {
	case *v1alpha1.AgentRequest:
		path = consolepath.Request(r.Namespace, name)
		_, err = r.Client.Request(r.Context(), name)
	case *v1alpha1.AgentBatch:
		path = consolepath.Batch(r.Namespace, name)
		_, err = r.Client.Batch(r.Context(), name)
	default:
		path = consolepath.Run(r.Namespace, name)
		_, err = r.Client.Run(r.Context(), name)
	}
	return path, err == nil
}

func showRunNow(r *web.Request) (web.Response, error) {
	s, err := r.Client.Schedule(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	if err := r.Client.CheckRight(r.Context(), "create", startResource(s), ""); err != nil {
		return nil, err
	}
	p := runNowPage{AgentSchedule: s, id: client.NewStartID()}
	// A dry run brings admission's warnings and refusals before the person decides.
	r.Client.Warn = func(warning string) { p.notes = append(p.notes, "warning: "+warning) }
	_, _, err = r.Client.StartNow(r.Context(), s, client.NewStart(s, p.id), true)
	return p.render(err)
}

func runNow(r *web.Request) (web.Response, error) {
	s, err := r.Client.Schedule(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	p := runNowPage{AgentSchedule: s, id: r.Field("id")}
	if len(p.id) != client.StartIDLength || len(validation.IsDNS1123Label(p.id)) > 0 {
		return nil, web.BadInput("the form is not complete: open the schedule, and choose Run now again")
	}
	start := client.NewStart(s, p.id)
	path, exists := findStart(r, start)
	repeated := web.Redirect{To: path, Notice: "This was already started, so nothing more was."}
	if exists {
		return repeated, nil
	}
	if err := r.CheckShown(s); err != nil {
		return p.render(err)
	}
	if r.Field("generation") != p.generation() {
		return p.render(errors.New("the schedule was changed after you opened the page, so nothing was started; check it again"))
	}

	r.Client.Warn = func(warning string) { p.notes = append(p.notes, "warning: "+warning) }
	_, replaced, err := r.Client.StartNow(r.Context(), s, start, false)
	if len(replaced) > 0 {
		p.notes = append(p.notes, fmt.Sprintf("Cancelled %s, as the schedule has concurrencyPolicy Replace.", text.List(replaced, maxNamedStarts, text.Name)))
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return repeated, nil
	case err != nil:
		return p.render(err)
	}
	return web.Redirect{To: path, Notice: sentences(append([]string{"Started from the schedule " + s.Name + "."}, p.notes...))}, nil
}
