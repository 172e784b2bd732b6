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
		all := map[string]*field.Path{}
		for _, name := range names {
			all[name] = field.NewPath("files").Key(name)
		}
		return checkFiles(all).ToAggregate()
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
		Entry("an API that the provider lacks", v1alpha1.Model{Name: "anthropic:x", API: v1alpha1.ModelAPIResponses}, "api"),
	)

	key := &v1alpha1.SecretKeyReference{Name: "llm", Key: "apiKey"}
	headers := func(key *v1alpha1.SecretKeyReference, all ...v1alpha1.ModelHeader) error {
		return checkModel(v1alpha1.Model{Name: "custom:x", BaseURL: "http://llm", APIKeySecretRef: key, Headers: all}, nil).ToAggregate()
	}

	It("accepts a gateway's headers, and its own Authorization where the model has no key", func() {
		Expect(headers(key, v1alpha1.ModelHeader{Name: "X-Team", Value: "é, b"}, v1alpha1.ModelHeader{Name: "X-Gateway-Key", SecretKeyRef: key})).To(Succeed())
		Expect(headers(nil, v1alpha1.ModelHeader{Name: "Authorization", SecretKeyRef: key})).To(Succeed())
	})

	DescribeTable("refuses a header with the fix, and without its value",
		func(key *v1alpha1.SecretKeyReference, header v1alpha1.ModelHeader, says string) {
			Expect(headers(key, v1alpha1.ModelHeader{Name: "X-Team", Value: "a"}, header)).To(MatchError(And(
				MatchRegexp(`^headers\[1\]\.`+says), Not(ContainSubstring("hunter2")))))
		},
		Entry(nil, key, v1alpha1.ModelHeader{Name: "authorization", SecretKeyRef: key}, "name.*would replace the model's key"),
		Entry(nil, key, v1alpha1.ModelHeader{Name: "X_API_KEY", Value: "hunter2"}, "name.*would replace the model's key"),
		Entry(nil, nil, v1alpha1.ModelHeader{Name: "api-key", Value: "hunter2"}, "name.*put the key in a Secret"),
		Entry(nil, key, v1alpha1.ModelHeader{Name: "Host", Value: "hunter2"}, "name.*sets itself"),
		Entry(nil, key, v1alpha1.ModelHeader{Name: "X-A: hunter2", Value: "a"}, "name.*no colon"),
		Entry(nil, key, v1alpha1.ModelHeader{Name: "x-team", Value: "hunter2"}, "name.*repeats"),
		Entry(nil, key, v1alpha1.ModelHeader{Name: "X-A", Value: "hunter2\n"}, "value.*newline"),
		Entry(nil, key, v1alpha1.ModelHeader{Name: "X-A"}, "value.*missing"),
		Entry(nil, key, v1alpha1.ModelHeader{Name: "X-A", Value: "hunter2", SecretKeyRef: key}, "value.*keep one"),
	)
})
