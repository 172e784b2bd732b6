package webhook

import (
	"context"
	"errors"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/access"
)

// fakeAuthorizer allows the names in its map, where "" is the whole namespace, and records the names that it is asked about.
type fakeAuthorizer struct {
	client.Writer
	allowed map[string]bool
	err     error
	asked   []string
}

func (a *fakeAuthorizer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	review := object.(*authorizationv1.SubjectAccessReview)
	name := review.Spec.ResourceAttributes.Name
	a.asked, review.Status.Allowed = append(a.asked, name), a.allowed[name]
	return a.err
}

var _ = Describe("The check of a run's Secrets", func() {
	admits := func(authorizer *fakeAuthorizer, user string, names ...string) bool {
		run := v1alpha1.AgentRun{Spec: v1alpha1.AgentRunSpec{Pod: &v1alpha1.PodSettings{}}}
		for _, name := range names {
			run.Spec.Pod.ImagePullSecrets = append(run.Spec.Pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
		}
		var req admission.Request
		req.Operation, req.Kind.Kind, req.UserInfo.Username, req.Object.Raw = admissionv1.Create, v1alpha1.AgentRunKind, user, encode(run)
		return validator(secretRights{access.Reviewer{Client: authorizer}, "manager"}.check)(context.Background(), req).Allowed
	}

	DescribeTable("makes few reviews", func(user string, allowed map[string]bool, names []string, admitted bool, asked string) {
		authorizer := &fakeAuthorizer{allowed: allowed}
		Expect(admits(authorizer, user, names...)).To(Equal(admitted))
		Expect(fmt.Sprintf("%q", authorizer.asked)).To(Equal(asked))
	},
		Entry("none if nothing is named", "ann", nil, nil, true, `[]`),
		Entry("none for the manager", "manager", nil, []string{"a"}, true, `[]`),
		Entry("one for a right to the namespace", "ann", map[string]bool{"": true}, []string{"a", "b"}, true, `[""]`),
		Entry("one more for each name", "ann", map[string]bool{"a": true, "b": true}, []string{"a", "b", "a"}, true, `["" "a" "b"]`),
		Entry("no more after five refusals", "ann", nil, []string{"a", "a", "b", "c", "d", "e", "f"}, false, `["" "a" "b" "c" "d" "e"]`),
	)

	It("refuses if the review fails", func() {
		Expect(admits(&fakeAuthorizer{allowed: map[string]bool{"": true}, err: errors.New("unavailable")}, "ann", "a")).To(BeFalse())
	})
})
