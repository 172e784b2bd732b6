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

// ErrDeleted is returned by WatchRun when the run is deleted.
var ErrDeleted = errors.New("the run was deleted")

// CreateRun creates a run in the client's namespace. With dryRun, the run only passes admission.
func (c *Client) CreateRun(ctx context.Context, run *v1alpha1.AgentRun, dryRun bool) (*v1alpha1.AgentRun, error) {
	created := &v1alpha1.AgentRun{}
	return created, c.create(ctx, agentRuns, run, created, dryRun)
}

func (c *Client) create(ctx context.Context, resource string, object, created runtime.Object, dryRun bool) error {
	// Without strict validation, an older CRD would drop the fields that it does not know.
	group := c.gatehouse
	if resource == configMaps {
		group = c.core
	}
	request := forResource(group.Post(), c.Namespace, resource).Param("fieldValidation", metav1.FieldValidationStrict)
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

// deleteObject deletes an object that the client has created, and not a later one of the same name.
func (c *Client) deleteObject(ctx context.Context, resource string, object metav1.Object) error {
	options := fmt.Appendf(nil, `{"preconditions":{"uid":%q}}`, object.GetUID())
	request := forResource(c.gatehouse.Delete(), c.Namespace, resource).Name(object.GetName()).SetHeader("Content-Type", runtime.ContentTypeJSON)
	return access{"delete", resource, c.Namespace}.explain(request.Body(options).Do(ctx).Error())
}

// Run returns a run of the client's namespace.
func (c *Client) Run(ctx context.Context, name string) (*v1alpha1.AgentRun, error) {
	return get[v1alpha1.AgentRun](ctx, c.gatehouse, c.Namespace, agentRuns, name)
}

// Runs returns the runs of the client's namespace.
func (c *Client) Runs(ctx context.Context) ([]*v1alpha1.AgentRun, error) {
	return list[*v1alpha1.AgentRun](ctx, c, selection{agentRuns, c.Namespace, ""})
}

// WatchRun calls changed with the run, at once and after each change, until ctx ends or the run is deleted.
func (c *Client) WatchRun(ctx context.Context, run *v1alpha1.AgentRun, changed func(*v1alpha1.AgentRun)) error {
	return watchOne(ctx, c, agentRuns, run, ErrDeleted, changed)
}

// CancelRun sets spec.cancel on a run, and not on a later one of the same name.
func (c *Client) CancelRun(ctx context.Context, run *v1alpha1.AgentRun) error {
	return c.patchSpec(ctx, agentRuns, run, "cancel", true)
}

// SuspendRun sets or clears spec.suspend on a run, and not on a later one of the same name.
func (c *Client) SuspendRun(ctx context.Context, run *v1alpha1.AgentRun, suspend bool) error {
	return c.patchSpec(ctx, agentRuns, run, "suspend", suspend)
}

// patchSpec sends the object's UID, which the API server refuses to change.
func (c *Client) patchSpec(ctx context.Context, resource string, object metav1.Object, field string, value bool) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{%q:%t}}`, object.GetUID(), field, value)
	request := forResource(c.gatehouse.Patch(types.MergePatchType), c.Namespace, resource).Name(object.GetName())
	return access{"patch", resource, c.Namespace}.explain(request.Body(patch).Do(ctx).Error())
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
