package client

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Schedule returns a schedule of the client's namespace.
func (c *Client) Schedule(ctx context.Context, name string) (*v1alpha1.AgentSchedule, error) {
	return get[v1alpha1.AgentSchedule](ctx, c.gatehouse, c.Namespace, agentSchedules, name)
}

// Schedules returns the schedules of the client's namespace.
func (c *Client) Schedules(ctx context.Context) ([]*v1alpha1.AgentSchedule, error) {
	return list[*v1alpha1.AgentSchedule](ctx, c, selection{resource: agentSchedules, namespace: c.Namespace})
}

// SuspendSchedule sets or clears spec.suspend on a schedule, and not on a later one of the same name.
func (c *Client) SuspendSchedule(ctx context.Context, s *v1alpha1.AgentSchedule, suspend bool) error {
	return c.patchSpec(ctx, agentSchedules, s, "suspend", suspend)
}

// Child is a run or a batch of a schedule.
type Child interface {
	metav1.Object
	runtime.Object
}

func resourceOf(child Child) string {
	if _, isRun := child.(*v1alpha1.AgentRun); isRun {
		return agentRuns
	}
	return agentBatches
}

// StartChild creates a run or a batch that the schedule owns, under the schedule's concurrency policy. It updates child to
// what was stored, and returns the names of those that it cancelled. With dryRun, the child only passes admission.
func (c *Client) StartChild(ctx context.Context, s *v1alpha1.AgentSchedule, child Child, dryRun bool) (replaced []string, err error) {
	active, err := c.activeChildren(ctx, s, child)
	if err != nil {
		return nil, err
	}
	policy := s.Spec.ConcurrencyPolicy
	if policy == v1alpha1.ConcurrencyForbid && len(active) > 0 {
		return nil, errForbidden(s, active[0])
	}
	if err := c.create(ctx, resourceOf(child), child, child, dryRun); err != nil || dryRun {
		return nil, err
	}
	if policy == v1alpha1.ConcurrencyForbid {
		return nil, c.withdrawIfNotAlone(ctx, s, child)
	}
	if policy != v1alpha1.ConcurrencyReplace {
		return nil, nil
	}
	for _, old := range active {
		if err := c.patchSpec(ctx, resourceOf(old), old, "cancel", true); err != nil {
			return replaced, fmt.Errorf("%s was created, but %s, which it replaces, was not cancelled: %w", child.GetName(), old.GetName(), err)
		}
		replaced = append(replaced, old.GetName())
	}
	return replaced, nil
}

// withdrawIfNotAlone deletes a new child if the schedule or another person started one at the same moment.
func (c *Client) withdrawIfNotAlone(ctx context.Context, s *v1alpha1.AgentSchedule, child Child) error {
	active, err := c.activeChildren(ctx, s, child)
	if err == nil && len(active) == 0 {
		return nil
	}
	if err == nil {
		err = errForbidden(s, active[0])
	}
	if deleteErr := c.deleteObject(ctx, resourceOf(child), child); deleteErr != nil {
		return errors.Join(err, fmt.Errorf("%s was created all the same, so cancel it: %w", child.GetName(), deleteErr))
	}
	return err
}

func errForbidden(s *v1alpha1.AgentSchedule, active Child) error {
	return fmt.Errorf("the schedule %s has concurrencyPolicy Forbid, and %s has not ended; wait for it, or cancel it", s.Name, active.GetName())
}

// activeChildren lists the schedule's runs and batches that have not ended, but for one. status.active may lag behind them.
func (c *Client) activeChildren(ctx context.Context, s *v1alpha1.AgentSchedule, except Child) (active []Child, err error) {
	for _, resource := range []string{agentRuns, agentBatches} {
		options := metav1.ListOptions{LabelSelector: v1alpha1.ScheduleLabel + "=" + s.Name}
		listed, err := c.query(selection{resource: resource, namespace: s.Namespace}, options).Do(ctx).Get()
		if err != nil {
			return nil, access{"list", resource, s.Namespace}.explain(err)
		}
		objects, err := meta.ExtractList(listed)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if child := object.(Child); metav1.IsControlledBy(child, s) && child.GetName() != except.GetName() && !hasEnded(child) {
				active = append(active, child)
			}
		}
	}
	return active, nil
}

func hasEnded(child Child) bool {
	if run, isRun := child.(*v1alpha1.AgentRun); isRun {
		return run.Status.Phase.Final()
	}
	return child.(*v1alpha1.AgentBatch).Status.Phase.Final()
}
