package client

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Work is a run, a request, or a request with its run.
type Work struct {
	Run     *v1alpha1.AgentRun
	Request *v1alpha1.AgentRequest
	// NameShared is set if a run that is not the request's has the request's name.
	NameShared bool
}

// Name returns the name of the request, or else of the run.
func (w Work) Name() string {
	if w.Request != nil {
		return w.Request.Name
	}
	return w.Run.Name
}

// Phase returns the run's phase, which a request repeats a moment later. Without a run, it returns the request's.
func (w Work) Phase() v1alpha1.RunPhase {
	if w.Run != nil {
		return w.Run.Status.Phase
	}
	return w.Request.Status.Phase
}

// HasTTL reports whether the run is deleted some time after its end, by its own TTL or with its request.
func (w Work) HasTTL() bool {
	return w.Run != nil && w.Run.Spec.TTLSecondsAfterFinished != nil || w.Request != nil && w.Request.Spec.TTLSecondsAfterFinished != nil
}

// NeedRun returns the run, or a NoRunError.
func (w Work) NeedRun() (*v1alpha1.AgentRun, error) {
	if w.Run == nil {
		return nil, NoRunError{w.Request}
	}
	return w.Run, nil
}

// Find returns the request of a name, or else the run.
func (c *Client) Find(ctx context.Context, name string) (Work, error) {
	byRun, runErr := c.FindRun(ctx, name)
	if runErr != nil && !apierrors.IsNotFound(runErr) || byRun.Request != nil && byRun.Request.Name == name {
		return byRun, runErr
	}
	request, err := c.optionalRequest(ctx, name)
	if err != nil {
		return Work{}, err
	}
	if request == nil {
		return byRun, runErr
	}
	found, err := c.withRun(ctx, request)
	found.NameShared = runErr == nil
	return found, err
}

// FindRun returns a run, with its request if it has one.
func (c *Client) FindRun(ctx context.Context, name string) (Work, error) {
	run, err := c.Run(ctx, name)
	if err != nil {
		return Work{}, err
	}
	owner := metav1.GetControllerOf(run)
	if owner == nil || owner.Kind != v1alpha1.AgentRequestKind {
		return Work{Run: run}, nil
	}
	request, err := c.optionalRequest(ctx, owner.Name)
	if request == nil || request.UID != owner.UID || request.Status.RunUID != "" && request.Status.RunUID != run.UID {
		return Work{Run: run}, err
	}
	return Work{Run: run, Request: request}, nil
}

// FindRequest returns a request, with its run if it has one.
func (c *Client) FindRequest(ctx context.Context, name string) (Work, error) {
	request, err := c.Request(ctx, name)
	if err != nil {
		return Work{}, err
	}
	return c.withRun(ctx, request)
}

func (c *Client) withRun(ctx context.Context, request *v1alpha1.AgentRequest) (Work, error) {
	run, err := c.RunOf(ctx, request)
	if errors.As(err, &NoRunError{}) {
		err = nil
	}
	return Work{Run: run, Request: request}, err
}

// optionalRequest returns nil if there is no such request, if the user may not read it, or if the cluster is too old for requests.
func (c *Client) optionalRequest(ctx context.Context, name string) (*v1alpha1.AgentRequest, error) {
	result := forResource(c.gatehouse.Get(), c.Namespace, agentRequests).Name(name).Do(ctx)
	if err := result.Error(); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	object, err := result.Get()
	request, _ := object.(*v1alpha1.AgentRequest)
	return request, err
}
