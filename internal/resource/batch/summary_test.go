package batch_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

var _ = DescribeTable("An item is summed up", func(item v1alpha1.BatchItem, want string) {
	template, errs := batch.Compile(v1alpha1.RunTemplate{Spec: v1alpha1.AgentRunSpec{Prompt: "Upgrade {{ item.repo }}."}}, field.NewPath("template"))
	Expect(errs).To(BeEmpty())
	Expect(template.Summary(item)).To(Equal(want))
},
	Entry("by its name", v1alpha1.BatchItem{"name": "billing", "repo": "a"}, "billing"),
	Entry("or by only the values that the template uses", v1alpha1.BatchItem{"repo": "a\nb", "private": "x"}, "repo=a b"),
)
