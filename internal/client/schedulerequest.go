package client

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// StartRequest is StartChild for a schedule that names a template. The schedule does not own the request, so the concurrency
// policy applies only to what the schedule has under way now. It returns the stored request, and the names of the runs that it cancelled.
func (c *Client) StartRequest(ctx context.Context, s *v1alpha1.AgentSchedule, request *v1alpha1.AgentRequest, dryRun bool,
) (created *v1alpha1.AgentRequest, replaced []string, err error) {
	active, err := c.activeChildren(ctx, s, request)
	if err != nil {
		return nil, nil, err
	}
	switch policy := s.Spec.ConcurrencyPolicy; {
	case policy == v1alpha1.ConcurrencyForbid && len(active) > 0:
		return nil, nil, errForbidden(s, active[0])
	case policy == v1alpha1.ConcurrencyReplace && len(active) > 0 && !dryRun:
		if replaced, err = c.makeRoom(ctx, s, request, active); err != nil {
			return nil, replaced, err
		}
	}
	created, err = c.CreateRequest(ctx, request, dryRun)
	return created, replaced, err
}

// makeRoom cancels before the request is created, because a requester may create it but may cancel no run of the schedule.
func (c *Client) makeRoom(ctx context.Context, s *v1alpha1.AgentSchedule, request *v1alpha1.AgentRequest, active []Child) (replaced []string, err error) {
	quiet := *c
	quiet.Warn = nil // The real create repeats the warnings.
	if _, err := quiet.CreateRequest(ctx, request, true); err != nil {
		return nil, err
	}
	for _, old := range active {
		if err := c.patchSpec(ctx, resourceOf(old), old, "cancel", true); err != nil {
			return replaced, fmt.Errorf("the schedule %s has concurrencyPolicy Replace, and %s was not cancelled, so nothing was started: %w", s.Name, old.GetName(), err)
		}
		replaced = append(replaced, old.GetName())
	}
	return replaced, nil
}
