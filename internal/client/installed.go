package client

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// CheckInstalled returns nil if the cluster serves Gatehouse's API. It needs no role.
func (c *Client) CheckInstalled(ctx context.Context) error {
	err := c.gatehouse.Get().Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the cluster does not serve %s; check the context, and that Gatehouse is installed", v1alpha1.GroupVersion)
	}
	if err != nil {
		return fmt.Errorf("asking the cluster for %s: %w", v1alpha1.GroupVersion, err)
	}
	return nil
}
