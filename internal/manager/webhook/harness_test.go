package webhook

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A run with a harness", func() {
	const (
		claude = "harness: {name: claude-code, image: claude}\n"
		codex  = "harness: {name: codex, image: codex}\n"
		key    = "apiKeySecretRef: {name: llm, key: apiKey}"
	)

	DescribeTable("is admitted", func(settings string) { Expect(problemsOf(settings)).To(BeEmpty()) },
		Entry("with any custom server", claude),
		Entry("with the harness's own provider", claude+"model: {name: 'anthropic:c', baseURL: '', "+key+"}"),
		Entry("with openai at another address", codex+"model: {name: 'openai:g'}"),
		Entry("with a provider that has a second API", claude+"model: {name: 'deepseek:d', baseURL: '', "+key+"}"),
		Entry("with an API that the user vouches for", codex+"model: {name: 'groq:g', baseURL: '', api: responses, "+key+"}"),
	)

	DescribeTable("is refused", func(settings, at, fix string) {
		Expect(problemsOf(settings)).To(ConsistOf(And(HaveField("Field", at), HaveField("Detail", ContainSubstring(fix)))))
	},
		EntryDescription("for %[2]s: %[3]s"),
		Entry(nil, "harness: {name: claude, image: a}", "spec.harness.name", "claude-code, codex"),
		Entry(nil, "harness: {name: codex}", "spec.harness.image", "that you built"),
		Entry(nil, "harness: {name: codex, image: 'https://a/b'}", "spec.harness.image", "such as"),
		Entry(nil, "harness: {name: codex, image: a, resources: {limits: {memroy: 1Gi}}}", "spec.harness.resources.limits", `"memory"`),
		Entry(nil, codex+"fallbackModels: [{name: 'custom:b', baseURL: 'http://b'}]", "spec.fallbackModels", "cannot hold"),
		Entry(nil, codex+"model: {api: chat}", "spec.model.api", "speaks only responses"),
		Entry(nil, codex+"model: {baseURL: 'http://model/v1/chat/completions'}", "spec.model.api", "baseURL ends in"),
		Entry(nil, claude+"model: {name: 'openai:g', baseURL: '', "+key+"}", "spec.model.name", "the API messages"),
		Entry(nil, claude+"model: {name: 'azure:gpt', baseURL: 'https://a.openai.azure.com/openai/v1', "+key+"}", "spec.model.name", "choose another model"),
	)
})
