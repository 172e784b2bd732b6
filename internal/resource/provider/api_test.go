package provider_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

var _ = Describe("A model's API", func() {
	address := func(name string, api provider.API, baseURL string) (string, error) {
		p, model, err := provider.Parse(name)
		Expect(err).NotTo(HaveOccurred())
		if p, err = p.For(model, api, baseURL); err != nil {
			return "", err
		}
		endpoint, err := p.Endpoint(baseURL)
		if err != nil {
			return "", err
		}
		return endpoint + p.RequestPath(model), nil
	}
	const (
		unset  = provider.API("")
		azure  = "https://r.services.ai.azure.com"
		mantle = "https://bedrock-mantle.us-east-1.api.aws"
		vertex = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"
	)

	DescribeTable("decides where requests go",
		func(name string, api provider.API, baseURL, want string) {
			Expect(address(name, api, baseURL)).To(Equal(want))
		},
		Entry(nil, "openai:m", unset, "", "https://api.openai.com/v1/responses"),
		Entry(nil, "openai:m", unset, "https://api.openai.com", "https://api.openai.com/v1/responses"),
		Entry(nil, "openai:m", unset, "https://eu.api.openai.com/v1", "https://eu.api.openai.com/v1/responses"),
		Entry(nil, "openai:m", provider.Chat, "", "https://api.openai.com/v1/chat/completions"),
		Entry(nil, "openai:m", unset, "https://api.openai.com/v1/chat/completions", "https://api.openai.com/v1/chat/completions"),
		Entry(nil, "openai:m", unset, "https://gateway/v1", "https://gateway/v1/chat/completions"),
		Entry(nil, "openai:m", unset, "https://notapi.openai.com/v1", "https://notapi.openai.com/v1/chat/completions"),
		Entry(nil, "openai:m", unset, "https://gateway/v1/responses/", "https://gateway/v1/responses"),
		Entry(nil, "anthropic:m", provider.Chat, "https://gateway/v1", "https://gateway/v1/chat/completions"),
		Entry(nil, "deepseek:m", provider.Messages, "", "https://api.deepseek.com/anthropic/v1/messages"),
		Entry(nil, "openrouter:m", provider.Messages, "", "https://openrouter.ai/api/v1/messages"),
		Entry(nil, "llamacpp:m", provider.Messages, "http://llm:8080/v1", "http://llm:8080/v1/messages"),
		Entry(nil, "ollama:m", provider.Responses, "http://llm:11434", "http://llm:11434/v1/responses"),
		Entry(nil, "azure:m", unset, azure, azure+"/openai/v1/responses"),
		Entry(nil, "azure:Claude-prod", unset, azure, azure+"/anthropic/v1/messages"),
		Entry(nil, "bedrock:anthropic.claude-x", unset, mantle, mantle+"/anthropic/v1/messages"),
		Entry(nil, "bedrock:anthropic.claude-x", unset, mantle+"/anthropic/", mantle+"/anthropic/v1/messages"),
		Entry(nil, "bedrock:us.openai.gpt-x", unset, mantle, mantle+"/openai/v1/responses"),
		Entry(nil, "bedrock:openai.gpt-oss-120b", unset, mantle+"/v1", mantle+"/v1/chat/completions"),
		Entry(nil, "vertex:claude-x@1/../y", unset, vertex, vertex+"/publishers/anthropic/models/claude-x@1%2F..%2Fy:streamRawPredict"),
		Entry(nil, "vertex:gemini-x", unset, vertex, vertex+"/endpoints/openapi/chat/completions"),
		Entry(nil, "vertex:gemini-x", unset, vertex+"/endpoints/openapi", vertex+"/endpoints/openapi/chat/completions"),
	)

	DescribeTable("is refused with the fix",
		func(name string, api provider.API, baseURL, want string) {
			Expect(address(name, api, baseURL)).Error().To(MatchError(ContainSubstring(want)))
		},
		Entry(nil, "openai:m", provider.API("completions"), "", "use one of chat, responses, messages"),
		Entry(nil, "anthropic:m", provider.Responses, "", "use one of messages"),
		Entry(nil, "vertex:m", provider.Responses, vertex, "use one of chat, messages"),
		Entry(nil, "custom:m", provider.Responses, "http://llm/v1/chat/completions", "remove one"),
		Entry(nil, "vertex:m", unset, "https://aiplatform.googleapis.com", "/projects/PROJECT/locations/LOCATION"),
		Entry(nil, "bedrock:claude", unset, "", "https://bedrock-mantle.REGION.api.aws/anthropic"),
	)

	It("has a default or an example address at every provider", func() {
		for _, name := range provider.Names() {
			Expect(address(name+":m", unset, "no URL")).Error().To(MatchError(ContainSubstring("write it like http")))
		}
	})
})
