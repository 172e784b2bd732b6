package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const pendingOnly = "status.phase=" + string(v1alpha1.ApprovalPending)

// Approval returns an Approval of the client's namespace.
func (c *Client) Approval(ctx context.Context, name string) (*v1alpha1.Approval, error) {
	return c.approval(ctx, c.Namespace, name)
}

func (c *Client) approval(ctx context.Context, namespace, name string) (*v1alpha1.Approval, error) {
	a := &v1alpha1.Approval{}
	if err := in(c.gatehouse.Get(), namespace, approvals).Name(name).Do(ctx).Into(a); err != nil {
		return nil, access{"get", approvals, namespace}.explain(err)
	}
	return a, nil
}

// Approvals returns the pending Approvals of a namespace, or all of its Approvals, oldest first.
// The namespace "" is all of them.
func (c *Client) Approvals(ctx context.Context, namespace string, all bool) ([]v1alpha1.Approval, error) {
	s := selection{approvals, namespace, pendingOnly}
	if all {
		s.fields = ""
	}
	found, _, err := list[*v1alpha1.Approval](ctx, c, s)
	return oldestFirst(found, all), err
}

// WatchApprovals gives changed the pending Approvals, oldest first: at once, and after each change.
// The namespace "" is all of them. It returns ctx's error, or that of a first list or a refusal.
func (c *Client) WatchApprovals(ctx context.Context, namespace string, changed func(pending []v1alpha1.Approval)) error {
	return follow(ctx, c, selection{approvals, namespace, pendingOnly}, func(found []*v1alpha1.Approval) {
		changed(oldestFirst(found, false))
	})
}

// WatchAllApprovals is WatchApprovals for every phase.
func (c *Client) WatchAllApprovals(ctx context.Context, namespace string, changed func([]v1alpha1.Approval)) error {
	return follow(ctx, c, selection{approvals, namespace, ""}, func(found []*v1alpha1.Approval) {
		changed(oldestFirst(found, true))
	})
}

func oldestFirst(found []*v1alpha1.Approval, all bool) []v1alpha1.Approval {
	sorted := make([]v1alpha1.Approval, 0, len(found))
	for _, a := range found {
		// The status that the server selects by may lag behind a decision.
		if all || a.Phase() == v1alpha1.ApprovalPending {
			sorted = append(sorted, *a)
		}
	}
	slices.SortFunc(sorted, func(a, b v1alpha1.Approval) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return sorted
}

// ExactArguments returns, as JSON, the arguments that approving would run. It reads them from their
// ConfigMaps if the Approval holds only a rendering, and checks them against the Approval's digest.
func (c *Client) ExactArguments(ctx context.Context, a *v1alpha1.Approval) ([]byte, error) {
	request := a.Spec.Request
	exact := request.Arguments.Raw
	if request.ExactArguments != nil {
		var err error
		if exact, err = c.join(ctx, a.Namespace, request.ExactArguments.ConfigMaps); err != nil {
			return nil, fmt.Errorf("reading the exact arguments of %s: %w", a.Name, err)
		}
	}
	if args, err := tool.ParseArgs(exact); err != nil || tool.Digest(args) != request.ArgumentsDigest {
		return nil, fmt.Errorf("the stored arguments of %s do not have its digest, so they are not what would run; reject it", a.Name)
	}
	return exact, nil
}

// join returns what some ConfigMaps hold in pieces.
func (c *Client) join(ctx context.Context, namespace string, names []string) ([]byte, error) {
	var whole []byte
	for _, name := range names {
		var piece corev1.ConfigMap
		if err := in(c.core.Get(), namespace, configMaps).Name(name).Do(ctx).Into(&piece); err != nil {
			return nil, access{"get", configMaps, namespace}.explain(err)
		}
		whole = append(whole, piece.BinaryData[v1alpha1.OutputPartKey]...)
	}
	return whole, nil
}
