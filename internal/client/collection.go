package client

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// In returns a client for the same user in another namespace. The two share their connections.
func (c *Client) In(namespace string) *Client {
	other := *c
	other.Namespace = namespace
	return &other
}

// ListPage returns one page of a list of one of Gatehouse's resources, such as "agentruns", in the client's namespace.
// An empty namespace means all namespaces.
func (c *Client) ListPage(ctx context.Context, resource string, options metav1.ListOptions) (runtime.Object, error) {
	result := c.query(selection{resource, c.Namespace, options.FieldSelector}, options).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, access{"list", resource, c.Namespace}.explain(err)
	}
	// Result.Get would parse the whole page once more, only to find its kind. That is 40% of its time.
	body, _ := result.Raw() // The error was checked.
	page := emptyList(resource)
	if page == nil {
		return result.Get()
	}
	if err := utiljson.Unmarshal(body, page); err != nil {
		return nil, fmt.Errorf("reading the list of %s: %w", resource, err)
	}
	return page, nil
}

// emptyList returns a list for one of the resources that have thousands of objects, or else nil.
func emptyList(resource string) runtime.Object {
	switch resource {
	case agentRuns:
		return &v1alpha1.AgentRunList{}
	case agentRequests:
		return &v1alpha1.AgentRequestList{}
	case approvals:
		return &v1alpha1.ApprovalList{}
	}
	return nil
}

// Watch opens one watch on what ListPage lists.
func (c *Client) Watch(ctx context.Context, resource string, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	stream, err := c.query(selection{resource, c.Namespace, options.FieldSelector}, options).Watch(ctx)
	return stream, access{"watch", resource, c.Namespace}.explain(err)
}
