package inbox

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func TestInbox(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Console inbox")
}

var _ = It("orders groups by their most urgent member, and leaves out what is no longer open", func() {
	now := time.Now()
	pending := func(name, batch, digest string, left time.Duration) *v1alpha1.Approval {
		a := &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.BatchLabel: batch}}}
		a.Spec.Request = v1alpha1.ApprovalRequest{ArgumentsDigest: digest, ExpiresAt: metav1.NewTime(now.Add(left))}
		return a
	}
	decided := pending("decided", "b", "x", 1)
	decided.Spec.Decision = v1alpha1.DecisionReject
	var names [][]string
	for i, g := range groupByUrgency([]*v1alpha1.Approval{
		pending("b-late", "b", "x", 9), pending("alone", "", "x", 3), pending("alone-too", "", "x", 4), pending("b-other", "b", "y", 5),
		pending("b-soon", "b", "x", 2), pending("expired", "b", "x", 0), decided,
	}, now) {
		names = append(names, nil)
		for _, a := range g.members {
			names[i] = append(names[i], a.Name)
		}
	}
	Expect(names).To(Equal([][]string{{"b-soon", "b-late"}, {"alone"}, {"alone-too"}, {"b-other"}}))
})

var _ = DescribeTable("what a person may do", func(request v1alpha1.ApprovalRequest, mayPatch, approve, reject bool, reason string) {
	got := accessOf(&v1alpha1.Approval{Spec: v1alpha1.ApprovalSpec{Request: request}}, authenticationv1.UserInfo{Username: "ann", Groups: []string{"leads"}}, mayPatch)
	Expect([]bool{got.approve, got.reject}).To(Equal([]bool{approve, reject}))
	Expect(got.reason).To(MatchRegexp(reason))
},
	Entry("anyone", v1alpha1.ApprovalRequest{}, true, true, true, "^$"),
	Entry("no right", v1alpha1.ApprovalRequest{}, false, false, false, "may not patch"),
	Entry("her group", v1alpha1.ApprovalRequest{Approvers: &v1alpha1.Approvers{Groups: []string{"leads"}}}, true, true, true, "^$"),
	Entry("her own run", v1alpha1.ApprovalRequest{ExcludedApprover: "ann"}, true, false, true, "self-approval"),
	Entry("her own run, with other approvers", v1alpha1.ApprovalRequest{ExcludedApprover: "ann", Approvers: &v1alpha1.Approvers{Users: []string{"bob"}}}, true, false, false, "bob"),
	Entry("her second approval", v1alpha1.ApprovalRequest{Required: 2, ApprovedBy: []string{"ann"}}, true, false, true, "already approved"),
)
