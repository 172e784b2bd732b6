package client

import (
	"context"
	"encoding/json"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// MissingRightError names the RBAC right that the user lacks. An empty Namespace means the whole cluster.
type MissingRightError struct{ Verb, Resource, Namespace string }

func (e *MissingRightError) Error() string {
	where := "in the whole cluster"
	if e.Namespace != "" {
		where = "in the namespace " + e.Namespace
	}
	return fmt.Sprintf("you lack the RBAC verb %q on %s %s", e.Verb, e.Resource, where)
}

// List decodes the objects of any resource that a label selector matches, from all namespaces.
func (c *Client) List(ctx context.Context, resource schema.GroupVersionResource, selector string, into any) error {
	request := c.core.Get().AbsPath(apiPath(resource.GroupVersion()), resource.Resource).Param("labelSelector", selector)
	return inspect(ctx, request, &MissingRightError{Verb: "list", Resource: resource.GroupResource().String()}, into)
}

// Served returns the resources of Gatehouse's API that the cluster serves. It needs no RBAC rights.
func (c *Client) Served(ctx context.Context) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	err := inspect(ctx, c.core.Get().AbsPath(apiPath(v1alpha1.GroupVersion)), nil, &list)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return list.APIResources, err
}

// TryRun sends a run through admission in the client's namespace, and stores nothing.
func (c *Client) TryRun(ctx context.Context, run *v1alpha1.AgentRun) error {
	request := forResource(c.gatehouse.Post(), c.Namespace, agentRuns).Param("dryRun", metav1.DryRunAll).Body(run)
	right := &MissingRightError{Verb: "create", Resource: agentRuns + "." + v1alpha1.GroupVersion.Group, Namespace: c.Namespace}
	return inspect(ctx, request, right, &v1alpha1.AgentRun{})
}

func inspect(ctx context.Context, request *rest.Request, right *MissingRightError, into any) error {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		if right != nil && deniedByRBAC(err, right.Verb) {
			return right
		}
		return err
	}
	body, _ := result.Raw() // Raw returns the error that was checked above.
	return json.Unmarshal(body, into)
}

func apiPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.Group, version.Version)
}
