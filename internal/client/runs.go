package client

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ErrDeleted ends the watch of a run that is gone.
var ErrDeleted = errors.New("the run was deleted")

// CreateRun creates a run in the client's namespace, or with dryRun only has it admitted.
func (c *Client) CreateRun(ctx context.Context, run *v1alpha1.AgentRun, dryRun bool) (*v1alpha1.AgentRun, error) {
	created := &v1alpha1.AgentRun{}
	return created, c.create(ctx, agentRuns, run, created, dryRun)
}

func (c *Client) create(ctx context.Context, resource string, object, created runtime.Object, dryRun bool) error {
	// Strictly, or an older Gatehouse would drop a field that it does not know.
	request := in(c.gatehouse.Post(), c.Namespace, resource).Param("fieldValidation", metav1.FieldValidationStrict)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	result := request.Body(object).Do(ctx)
	if c.Warn != nil {
		for _, warning := range result.Warnings() {
			c.Warn(warning.Text)
		}
	}
	return access{"create", resource, c.Namespace}.explain(result.Into(created))
}

// Run returns a run of the client's namespace.
func (c *Client) Run(ctx context.Context, name string) (*v1alpha1.AgentRun, error) {
	run := &v1alpha1.AgentRun{}
	if err := in(c.gatehouse.Get(), c.Namespace, agentRuns).Name(name).Do(ctx).Into(run); err != nil {
		return nil, access{"get", agentRuns, c.Namespace}.explain(err)
	}
	return run, nil
}

// Runs returns the runs of the client's namespace.
func (c *Client) Runs(ctx context.Context) ([]*v1alpha1.AgentRun, error) {
	runs, _, err := list[*v1alpha1.AgentRun](ctx, c, selection{agentRuns, c.Namespace, ""})
	return runs, err
}

// WatchRun gives changed a run at once and after each change, until ctx ends or the run is deleted.
func (c *Client) WatchRun(ctx context.Context, run *v1alpha1.AgentRun, changed func(*v1alpha1.AgentRun)) error {
	return followOne(ctx, c, agentRuns, run, ErrDeleted, changed)
}

// Cancel asks for a run of the client's namespace to end.
func (c *Client) Cancel(ctx context.Context, name string) error {
	return c.setFlag(ctx, agentRuns, name, "cancel", true)
}

// Suspend asks for a run of the client's namespace to stop for now, or to go on.
func (c *Client) Suspend(ctx context.Context, name string, suspend bool) error {
	return c.setFlag(ctx, agentRuns, name, "suspend", suspend)
}

func (c *Client) setFlag(ctx context.Context, resource, name, field string, value bool) error {
	request := in(c.gatehouse.Patch(types.MergePatchType), c.Namespace, resource).Name(name)
	return access{"patch", resource, c.Namespace}.explain(request.Body(fmt.Appendf(nil, `{"spec":{%q:%t}}`, field, value)).Do(ctx).Error())
}

// Namespaces returns the names of the cluster's namespaces.
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	var found corev1.NamespaceList
	if err := c.core.Get().Resource(namespaces).Do(ctx).Into(&found); err != nil {
		return nil, fmt.Errorf("listing the namespaces: %w", err)
	}
	names := make([]string, len(found.Items))
	for i, namespace := range found.Items {
		names[i] = namespace.Name
	}
	return names, nil
}
