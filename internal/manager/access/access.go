// Package access asks the API server what a user may do, so that the manager does nothing for a user that the user could not do.
package access

import (
	"context"
	"fmt"
	"path"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Right is a verb on an object. Without a Name, it is that verb on all objects of the resource.
type Right struct {
	Verb            string
	Resource        schema.GroupResource
	Subresource     string
	Namespace, Name string
}

func (r Right) String() string {
	return fmt.Sprintf("%s %s %q in the namespace %s", r.Verb, path.Join(r.Resource.String(), r.Subresource), r.Name, r.Namespace)
}

// Reviewer creates SubjectAccessReviews.
type Reviewer struct{ Client client.Writer }

// Missing returns the first of the rights that a user lacks, or nil.
func (r Reviewer) Missing(ctx context.Context, user authenticationv1.UserInfo, rights ...Right) (*Right, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	for _, right := range rights {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: right.Verb, Group: right.Resource.Group, Resource: right.Resource.Resource, Subresource: right.Subresource,
				Namespace: right.Namespace, Name: right.Name,
			},
		}}
		if err := r.Client.Create(ctx, review); err != nil {
			return nil, fmt.Errorf("asking whether %s may %s: %w", user.Username, right, err)
		}
		if !review.Status.Allowed {
			return &right, nil
		}
	}
	return nil, nil
}
