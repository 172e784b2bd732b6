package client

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// recordsPerPage keeps a response small, although an Approval that is not yet trimmed can be large.
const recordsPerPage = 200

// EachDecided calls visit for each decided Approval that a label selector matches, in no particular order. An empty
// namespace means all namespaces.
func (c *Client) EachDecided(ctx context.Context, namespace, labels string, visit func(*v1alpha1.Approval)) error {
	// There is no field selector, as status.phase may lag behind a decision.
	options := metav1.ListOptions{LabelSelector: labels, Limit: recordsPerPage}
	for {
		var page v1alpha1.ApprovalList
		request := forResource(c.gatehouse.Get(), namespace, approvals).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		if err := request.Do(ctx).Into(&page); err != nil {
			return access{"list", approvals, namespace}.explain(err)
		}
		for i := range page.Items {
			if page.Items[i].Spec.Decision != "" {
				visit(&page.Items[i])
			}
		}
		if page.Continue == "" {
			return nil
		}
		options.Continue = page.Continue
	}
}
