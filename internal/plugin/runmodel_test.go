//go:build linux

package plugin_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the models of a run", func() {
	dryRun := func(args ...string) outcome {
		GinkgoT().Setenv("KUBECONFIG", file("not: [a kubeconfig"))
		return runWith("", append([]string{
			"run", "p", "--name", "r", "-n", "n", "--dry-run=client", "-o", "yaml", "--model", "groq:m", "--api-key-secret", "groq",
		}, args...)...)
	}

	It("each have their own options", func() {
		o := dryRun("--temperature", "0", "--max-output-tokens", "900", "--fallback-model", "anthropic:c,api-key-secret=keys:a",
			"--fallback-model", "ollama:qwen3:8b,base-url=http://ollama.models:11434,context-window=32768")
		Expect(o.Out).To(MatchYAML(`
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: r, namespace: "n"}
spec:
  prompt: p
  model: {name: "groq:m", apiKeySecretRef: {name: groq, key: apiKey}, temperature: 0, maxOutputTokens: 900}
  fallbackModels:
  - {name: "anthropic:c", apiKeySecretRef: {name: keys, key: a}}
  - {name: "ollama:qwen3:8b", baseURL: "http://ollama.models:11434", contextWindow: 32768}`), o.Err)
	})

	DescribeTable("are refused with the fix",
		func(flag, value, want string) {
			o := dryRun(flag, value)
			Expect(o.Status).NotTo(BeZero())
			Expect(o.Err).To(And(ContainSubstring(want), Not(ContainSubstring("hidden"))))
		},
		Entry(nil, "--model", "ollama:m", "http://ollama.NAMESPACE:11434/v1"),
		Entry(nil, "--context-window", "32k", "at least 4096"),
		Entry(nil, "--max-output-tokens", "0", "at least 1"),
		Entry(nil, "--temperature", "NaN", "from 0 to 2"),
		Entry(nil, "--fallback-model", "xai:m", "--fallback-model number 1: xai needs an API key"),
		Entry(nil, "--fallback-model", "xai:m,baseurl=hidden", `did you mean "base-url"`),
		Entry(nil, "--fallback-model", "xai:m,hidden", "FLAG=VALUE"),
	)
})
