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
	return get[v1alpha1.Approval](ctx, c.gatehouse, c.Namespace, approvals, name)
}

// Approvals returns the pending Approvals of a namespace, oldest first. With all, it returns every phase. An empty
// namespace means all namespaces.
func (c *Client) Approvals(ctx context.Context, namespace string, all bool) ([]v1alpha1.Approval, error) {
	s := selection{approvals, namespace, pendingOnly}
	if all {
		s.fields = ""
	}
	found, err := list[*v1alpha1.Approval](ctx, c, s)
	return oldestFirst(found, all), err
}

// WatchApprovals calls changed with the pending Approvals, oldest first, at once and after each change. An empty
// namespace means all namespaces. It returns when ctx ends, the first list fails, or access is denied.
func (c *Client) WatchApprovals(ctx context.Context, namespace string, changed func(pending []v1alpha1.Approval)) error {
	return watchAll(ctx, c, selection{approvals, namespace, pendingOnly}, func(found []*v1alpha1.Approval) {
		changed(oldestFirst(found, false))
	})
}

// WatchAllApprovals is WatchApprovals for every phase.
func (c *Client) WatchAllApprovals(ctx context.Context, namespace string, changed func([]v1alpha1.Approval)) error {
	return watchAll(ctx, c, selection{approvals, namespace, ""}, func(found []*v1alpha1.Approval) {
		changed(oldestFirst(found, true))
	})
}

func oldestFirst(found []*v1alpha1.Approval, all bool) []v1alpha1.Approval {
	sorted := make([]v1alpha1.Approval, 0, len(found))
	for _, a := range found {
		// The server selects by status.phase, which may lag behind a decision in the spec.
		if all || a.Phase() == v1alpha1.ApprovalPending {
			sorted = append(sorted, *a)
		}
	}
	slices.SortFunc(sorted, func(a, b v1alpha1.Approval) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return sorted
}

// ExactArguments returns, as JSON, the arguments that the call would run with. If the Approval holds only a shortened
// form, they are read from ConfigMaps. They are checked against the Approval's digest.
func (c *Client) ExactArguments(ctx context.Context, a *v1alpha1.Approval) ([]byte, error) {
	request := a.Spec.Request
	if a.Spec.Trimmed && request.ExactArguments != nil {
		return nil, nil // They are gone, and the request's message says so.
	}
	exact := request.Arguments.Raw
	if request.ExactArguments != nil {
		var err error
		if exact, err = c.readParts(ctx, a.Namespace, request.ExactArguments.ConfigMaps); err != nil {
			return nil, fmt.Errorf("reading the exact arguments of %s: %w", a.Name, err)
		}
	}
	if args, err := tool.ParseArgs(exact); err != nil || tool.Digest(args) != request.ArgumentsDigest {
		return nil, fmt.Errorf("the stored arguments of %s do not have its digest, so they are not what would run; reject it", a.Name)
	}
	return exact, nil
}

// readParts returns data that is split over several ConfigMaps.
func (c *Client) readParts(ctx context.Context, namespace string, names []string) ([]byte, error) {
	var whole []byte
	for _, name := range names {
		part, err := get[corev1.ConfigMap](ctx, c.core, namespace, configMaps, name)
		if err != nil {
			return nil, err
		}
		whole = append(whole, part.BinaryData[v1alpha1.OutputPartKey]...)
	}
	return whole, nil
}
