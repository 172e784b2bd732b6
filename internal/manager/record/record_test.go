package record_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/record"
)

func TestRecord(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Record")
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return encoded
}

func approved(arguments map[string]any) *v1alpha1.Approval {
	a := &v1alpha1.Approval{Spec: v1alpha1.ApprovalSpec{Decision: v1alpha1.DecisionApprove}}
	a.Spec.Request.Arguments.Raw = encode(arguments)
	return a
}

func cached(a *v1alpha1.Approval) *v1alpha1.Approval {
	object, err := record.ForCache(a.DeepCopy())
	Expect(err).NotTo(HaveOccurred())
	return object.(*v1alpha1.Approval)
}

var large = strings.Repeat("é<", 50_000)

var _ = DescribeTable("Trimming bounds the arguments, says so, and is done once", func(arguments map[string]any, kept string) {
	a := approved(arguments)
	Expect(record.NeedsTrim(cached(a))).To(BeTrue())
	record.Trim(a)
	Expect(len(a.Spec.Request.Arguments.Raw)).To(BeNumerically("<=", 16<<10))
	Expect(string(a.Spec.Request.Arguments.Raw)).To(And(ContainSubstring(kept), ContainSubstring("[cut: ")))
	Expect(a.Spec.Request.ExactArguments).NotTo(BeNil())
	Expect(record.NeedsTrim(cached(a))).To(BeFalse())
},
	Entry("of a large file", map[string]any{"content": large, "path": "out/a"}, `"path":"out/a"`),
	Entry("of many small values", map[string]any{"paths": slices.Repeat([]string{"a"}, 50_000)}, `paths`),
)

var _ = Describe("The cache", func() {
	It("holds little of a large record, and remembers its size and its grant", func() {
		a := approved(map[string]any{"content": large})
		a.Annotations = map[string]string{"example.com/note": large}
		a.Spec.Comment, a.Spec.EditedArguments = large, &runtime.RawExtension{Raw: a.Spec.Request.Arguments.Raw}
		request := &a.Spec.Request
		request.Preview, request.Reason, request.Context.Task = large, large, large
		request.Rules = slices.Repeat([]v1alpha1.AskingRule{{Message: large[:3000]}}, 50)
		small := cached(cached(a))
		Expect(len(encode(small))).To(BeNumerically("<", 8<<10))
		Expect(record.Size(small)).To(BeEquivalentTo(len(encode(a))))
		Expect(small.Grant()).To(Equal(v1alpha1.GrantEdited))
	})

	It("holds all of a pending Approval", func() {
		a := approved(map[string]any{"content": large})
		a.Spec.Decision = ""
		Expect(cached(a)).To(Equal(a))
	})
})
