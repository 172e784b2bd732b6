package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxReason = 2000

var (
	// ErrRequestDeleted is returned by AwaitRun when the request is deleted.
	ErrRequestDeleted = errors.New("the request was deleted")
	// ErrNameTaken is wrapped by the error about an existing request that asks for other work.
	ErrNameTaken = errors.New("choose another name")
)

// Request returns a request of the client's namespace.
func (c *Client) Request(ctx context.Context, name string) (*v1alpha1.AgentRequest, error) {
	return get[v1alpha1.AgentRequest](ctx, c.gatehouse, c.Namespace, agentRequests, name)
}

// Requests returns the requests of the client's namespace.
func (c *Client) Requests(ctx context.Context) ([]*v1alpha1.AgentRequest, error) {
	return list[*v1alpha1.AgentRequest](ctx, c, selection{agentRequests, c.Namespace, ""})
}

// CreateRequest creates a request in the client's namespace. With dryRun, the request only passes admission.
func (c *Client) CreateRequest(ctx context.Context, request *v1alpha1.AgentRequest, dryRun bool) (*v1alpha1.AgentRequest, error) {
	created := &v1alpha1.AgentRequest{}
	return created, c.create(ctx, agentRequests, request, created, dryRun)
}

// CreateRequestOnce is CreateRequest for a caller that may repeat itself. If EarlierRequest finds one, it returns that.
func (c *Client) CreateRequestOnce(ctx context.Context, request *v1alpha1.AgentRequest, dryRun bool) (stored *v1alpha1.AgentRequest, existed bool, err error) {
	stored, createErr := c.CreateRequest(ctx, request, dryRun)
	if createErr == nil || LacksRight(createErr) {
		return stored, false, createErr
	}
	// Admission and quotas refuse a create before the name is found to be taken, so look after any error.
	stored, err = c.EarlierRequest(ctx, request)
	if err == nil || errors.Is(err, ErrNameTaken) {
		return stored, err == nil, err
	}
	return nil, false, createErr
}

// EarlierRequest returns the stored request of the same name. That must have the same template, or continue the same request.
func (c *Client) EarlierRequest(ctx context.Context, request *v1alpha1.AgentRequest) (*v1alpha1.AgentRequest, error) {
	stored, err := c.Request(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	if is, wanted := describeRequest(stored), describeRequest(request); is != wanted {
		return nil, fmt.Errorf("the request %s exists as %s, and not as %s; %w", stored.Name, is, wanted, ErrNameTaken)
	}
	return stored, nil
}

func describeRequest(request *v1alpha1.AgentRequest) string {
	if from := request.Spec.ContinueFrom; from != nil {
		return "a follow-up of " + from.Request
	}
	return "a run of the template " + request.Spec.TemplateRef.Name
}

// SameInput reports whether two requests have the same parameters, or two follow-ups the same message.
func SameInput(a, b *v1alpha1.AgentRequest) bool {
	if one, other := a.Spec.ContinueFrom, b.Spec.ContinueFrom; one != nil || other != nil {
		return one != nil && other != nil && one.Message == other.Message
	}
	decode := func(parameters *runtime.RawExtension) map[string]any {
		values := map[string]any{}
		if parameters != nil {
			_ = json.Unmarshal(parameters.Raw, &values) // The API allows only an object.
		}
		return values
	}
	return reflect.DeepEqual(decode(a.Spec.Parameters), decode(b.Spec.Parameters))
}

// CancelRequest sets spec.cancel on a request. If that is refused, a user who may cancel the request's run does so instead.
func (c *Client) CancelRequest(ctx context.Context, request *v1alpha1.AgentRequest) error {
	err := c.patchSpec(ctx, agentRequests, request, "cancel", true)
	if !apierrors.IsForbidden(err) {
		return err
	}
	if run, getErr := c.RunOf(ctx, request); getErr == nil && c.CancelRun(ctx, run) == nil {
		return nil
	}
	if creator := request.Annotations[v1alpha1.CreatorAnnotation]; creator != "" && !LacksRight(err) {
		return fmt.Errorf("%w; to have it cancelled, ask its creator %s, or a holder of gatehouse-runner", err, text.Line(creator, maxReason))
	}
	return err
}

// WatchRequest calls changed with the request, at once and after each change, until ctx ends or the request is deleted.
func (c *Client) WatchRequest(ctx context.Context, request *v1alpha1.AgentRequest, changed func(*v1alpha1.AgentRequest)) error {
	return watchOne(ctx, c, agentRequests, request, ErrRequestDeleted, changed)
}

// AwaitRun returns a request once it has a run, or has ended without one. Until then it calls waiting with each new state.
func (c *Client) AwaitRun(ctx context.Context, request *v1alpha1.AgentRequest, waiting func(runstatus.State)) (*v1alpha1.AgentRequest, error) {
	settled := func(r *v1alpha1.AgentRequest) bool { return r.Status.RunUID != "" || r.Status.Phase.Final() }
	if settled(request) {
		return request, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var last runstatus.State
	latest := request
	err := c.WatchRequest(ctx, request, func(r *v1alpha1.AgentRequest) {
		latest = r
		if state := RequestState(r); settled(r) {
			stop()
		} else if state != last && state.Message != "" {
			last = state
			waiting(state)
		}
	})
	if settled(latest) {
		return latest, nil
	}
	return nil, err
}

// RequestState returns a request's phase, with its reason and message.
func RequestState(request *v1alpha1.AgentRequest) runstatus.State {
	return runstatus.FromConditions(request.Status.Phase, request.Status.Conditions)
}

// NoRunError says why a request has no run.
type NoRunError struct{ Request *v1alpha1.AgentRequest }

func (e NoRunError) Error() string {
	name, state := e.Request.Name, RequestState(e.Request)
	why := fmt.Sprintf("%s (%s): %s", state.Phase, state.Reason, text.Line(state.Message, maxReason))
	switch {
	case e.Request.Status.RunUID != "" && state.Phase.Final():
		return fmt.Sprintf("the run of the request %s was deleted, with its journal and outputs; the request ended as %s", name, why)
	case e.Request.Status.RunUID != "":
		return fmt.Sprintf("the run of the request %s was deleted", name)
	case state.Phase.Final():
		return fmt.Sprintf("the request %s got no run, and ended as %s", name, why)
	case state.Message != "":
		return fmt.Sprintf("the request %s has no run yet; it is %s", name, why)
	}
	return fmt.Sprintf("the request %s has no run yet, as the manager has not seen it", name)
}

// RunOf returns a request's run, or a NoRunError.
func (c *Client) RunOf(ctx context.Context, request *v1alpha1.AgentRequest) (*v1alpha1.AgentRun, error) {
	if request.Status.RunUID == "" {
		return nil, NoRunError{request}
	}
	run, err := c.Run(ctx, request.Status.RunName)
	if apierrors.IsNotFound(err) || err == nil && run.UID != request.Status.RunUID {
		return nil, NoRunError{request}
	}
	return run, err
}
