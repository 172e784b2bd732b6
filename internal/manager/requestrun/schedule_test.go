package requestrun_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/requestrun"
)

func TestRequestRun(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "A request's run")
}

var _ = DescribeTable("A request's run", func(ctx context.Context, schedule string, inTemplate, wanted *bool) {
	scheme := runtime.NewScheme()
	Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	template := &v1alpha1.AgentTemplate{ObjectMeta: metav1.ObjectMeta{Name: "fix"}}
	template.Spec.Run = v1alpha1.AgentRunSpec{Prompt: "Work.", Unattended: inTemplate}
	request := &v1alpha1.AgentRequest{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.ScheduleLabel: schedule}}}
	request.Spec.TemplateRef.Name = "fix"

	run, errs, err := requestrun.Render(ctx, fake.NewClientBuilder().WithScheme(scheme).WithObjects(template).Build(), request)
	Expect(err).NotTo(HaveOccurred())
	Expect(errs).To(BeEmpty())
	Expect(run.Spec.Unattended).To(Equal(wanted))
	Expect(run.Metadata.Labels).To(BeEmpty(), "the label would give it the schedule's branch")
},
	Entry("is unattended if it starts a schedule by hand", "nightly", (*bool)(nil), new(true)),
	Entry("is attended if that schedule's template says so", "nightly", new(false), new(false)),
	Entry("is otherwise as its template says", "", (*bool)(nil), (*bool)(nil)),
)
