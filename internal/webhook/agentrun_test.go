package webhook

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func TestWebhook(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Webhook")
}

var _ = Describe("Checking a run", func() {
	files := func(names ...string) error {
		all := map[string]string{}
		for _, name := range names {
			all[name] = ""
		}
		return checkFiles(all, field.NewPath("files")).ToAggregate()
	}

	It("accepts files that only look odd", func() {
		Expect(files("a..b", "./c", "d/e", "d/f", "dd", ".hidden", "with space", strings.Repeat("x", maxFileName))).To(Succeed())
	})

	DescribeTable("refuses files that could not be written",
		func(says string, names ...string) {
			Expect(files(names...)).To(MatchError(ContainSubstring(says)))
		},
		Entry("the workspace itself", "name a file in it", "."),
		Entry("a directory", "name a file in it", "a/"),
		Entry("a way out and back", "name the place directly", "a/../b"),
		Entry("a long name", "too long", strings.Repeat("x", maxFileName+1)),
		Entry("a long path", "too long", strings.Repeat("x/", maxFilePath/2)+"x"),
		Entry("two spellings of one file", "is the same file as", "a/b", "./a//b"),
		Entry("a file under a file", "to be a directory", "a", "a/b/c"),
	)

	DescribeTable("names the field of a model that is wrong",
		func(model v1alpha1.Model, wrong ...string) {
			var fields []string
			for _, err := range checkModel(model, nil) {
				fields = append(fields, err.Field)
			}
			Expect(fields).To(ConsistOf(wrong))
		},
		Entry("none, for a server without a key", v1alpha1.Model{Name: "openai:x", BaseURL: "http://vllm.models:8000/v1"}),
		Entry("a hosted provider without a key", v1alpha1.Model{Name: "anthropic:x"}, "apiKeySecretRef"),
		Entry("an address without a scheme", v1alpha1.Model{Name: "custom:x", BaseURL: "vllm:8000"}, "baseURL"),
		Entry("a Secret that cannot exist", v1alpha1.Model{Name: "openai:x", APIKeySecretRef: &v1alpha1.SecretKeyReference{Name: "A", Key: "a/b"}},
			"apiKeySecretRef.name", "apiKeySecretRef.key"),
	)
})
