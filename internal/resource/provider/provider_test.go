package provider_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

func TestProvider(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Provider")
}

var _ = Describe("A model's name", func() {
	It("is split at the first colon", func() {
		p, model, err := provider.Parse("custom:qwen3:8b")
		Expect(err).NotTo(HaveOccurred())
		Expect(p.Name).To(Equal("custom"))
		Expect(model).To(Equal("qwen3:8b"))
	})

	DescribeTable("is refused with the fix",
		func(name, want string) { Expect(provider.Parse(name)).Error().To(MatchError(ContainSubstring(want))) },
		Entry(nil, "gpt-4o", "write it like"),
		Entry(nil, "openai:", "write it like"),
		Entry(nil, ":gpt-4o", "write it like"),
		Entry(nil, "opnai:gpt-4o", "use one of anthropic, azure, bedrock, custom, deepseek, gemini, groq, llamacpp, lmstudio, mistral, ollama, openai, openrouter, together, vertex, vllm, xai"),
		Entry(nil, "openai: gpt-4o", "remove them"),
	)
})

var _ = Describe("An endpoint", func() {
	endpoint := func(name, baseURL string) (string, error) {
		p, found := provider.Lookup(name)
		Expect(found).To(BeTrue())
		return p.Endpoint(baseURL)
	}

	DescribeTable("is found",
		func(name, baseURL, want string) { Expect(endpoint(name, baseURL)).To(Equal(want)) },
		Entry(nil, "openai", "", "https://api.openai.com/v1"),
		Entry(nil, "anthropic", "", "https://api.anthropic.com"),
		Entry(nil, "custom", "http://vllm:8000/v1/", "http://vllm:8000/v1"),
		Entry(nil, "anthropic", "https://gateway/a%2Fb/v1/", "https://gateway/a%2Fb"),
		Entry(nil, "anthropic", "http://v1", "http://v1"),
		Entry(nil, "anthropic", "https://gateway/v1/messages", "https://gateway"),
		Entry(nil, "gemini", "", "https://generativelanguage.googleapis.com/v1beta/openai"),
		Entry(nil, "groq", "https://api.groq.com", "https://api.groq.com/openai/v1"),
		Entry(nil, "openrouter", "https://openrouter.ai/api/", "https://openrouter.ai/api/v1"),
		Entry(nil, "openai", "https://gateway", "https://gateway"),
		Entry(nil, "custom", "http://llm:8000", "http://llm:8000"),
		Entry(nil, "ollama", "http://ollama:11434", "http://ollama:11434/v1"),
		Entry(nil, "ollama", "http://gateway/v", "http://gateway/v"),
		Entry(nil, "vllm", "http://vllm:8000/v1/chat/completions", "http://vllm:8000/v1"),
		Entry(nil, "azure", "https://r.openai.azure.com/", "https://r.openai.azure.com/openai/v1"),
		Entry(nil, "azure", "https://r.services.ai.azure.com/openai", "https://r.services.ai.azure.com/openai/v1"),
		Entry(nil, "azure", "https://r.openai.azure.com/openai/v1/", "https://r.openai.azure.com/openai/v1"),
	)

	DescribeTable("is refused with the usual one to write",
		func(name, baseURL, want string) {
			Expect(endpoint(name, baseURL)).Error().To(MatchError(ContainSubstring(want)))
		},
		Entry(nil, "ollama", "", "http://ollama.NAMESPACE:11434/v1"),
		Entry(nil, "ollama", "ollama:11434", "http://ollama.NAMESPACE:11434/v1"),
		Entry(nil, "vllm", "", ":8000/v1"),
		Entry(nil, "lmstudio", "", ":1234/v1"),
		Entry(nil, "llamacpp", "", ":8080/v1"),
		Entry(nil, "azure", "", "https://RESOURCE.openai.azure.com/openai/v1"),
		Entry(nil, "azure", "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=1", "azure:DEPLOYMENT"),
	)

	DescribeTable("is refused without repeating the URL",
		func(baseURL, want string) {
			Expect(endpoint("custom", baseURL)).Error().To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("hidden")))))
		},
		Entry(nil, "", "needs a baseURL"),
		Entry(nil, "hidden:8000/v1", "not an HTTP or HTTPS URL"),
		Entry(nil, "http:///hidden", "not an HTTP or HTTPS URL"),
		Entry(nil, "http://me:hidden%@vllm", "not an HTTP or HTTPS URL"),
		Entry(nil, "http://me:hidden@vllm", "user name or password"),
		Entry(nil, "http://169.254.169.254/hidden", "metadata service"),
		Entry(nil, "http://vllm/v1?key=hidden", "query"),
	)
})
