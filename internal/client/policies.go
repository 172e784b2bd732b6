package client

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const clusterToolPolicies = "clustertoolpolicies"

// ClusterToolPolicyJSON returns a ClusterToolPolicy as it is stored, with any keys that this release does not know.
func (c *Client) ClusterToolPolicyJSON(ctx context.Context, name string) (json.RawMessage, error) {
	result := c.gatehouse.Get().Resource(clusterToolPolicies).Name(name).Do(ctx)
	switch err := result.Error(); {
	case apierrors.IsNotFound(err): // explain would name a namespace.
		return nil, err
	case err != nil:
		return nil, access{"get", clusterToolPolicies, ""}.explain(err)
	}
	return result.Raw()
}

// ClusterToolPoliciesJSON returns all ClusterToolPolicies as they are stored, in order of name.
func (c *Client) ClusterToolPoliciesJSON(ctx context.Context) ([]json.RawMessage, error) {
	result := c.gatehouse.Get().Resource(clusterToolPolicies).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, access{"list", clusterToolPolicies, ""}.explain(err)
	}
	var list struct{ Items []json.RawMessage }
	raw, err := result.Raw()
	err = errors.Join(err, json.Unmarshal(raw, &list))
	return list.Items, err
}

// ToolPolicyJSON returns a ToolPolicy of the client's namespace as it is stored, with any keys that this release does not know.
func (c *Client) ToolPolicyJSON(ctx context.Context, name string) (json.RawMessage, error) {
	const resource = "toolpolicies"
	result := forResource(c.gatehouse.Get(), c.Namespace, resource).Name(name).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, access{"get", resource, c.Namespace}.explain(err)
	}
	return result.Raw()
}

// NamespaceLabels returns the labels of the client's namespace.
func (c *Client) NamespaceLabels(ctx context.Context) (map[string]string, error) {
	var namespace corev1.Namespace
	err := c.core.Get().Resource(namespaces).Name(c.Namespace).Do(ctx).Into(&namespace)
	return namespace.Labels, err
}
