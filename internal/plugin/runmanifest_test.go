//go:build linux

package plugin_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A run from a manifest", func() {
	const manifest = `apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: fix, namespace: team, uid: u, annotations: {gatehouse.dev/creator: alice, gatehouse.dev/admitted: then}}
spec:
  prompt: Fix it.
  model: {name: "ollama:qwen3"}
  limits: {turns: 7}
  verify: {command: make, retries: 5}
  workspace: {git: {url: "https://a.example/a", ref: dev, secretRef: {name: token}}}
status: {phase: Failed}
`
	withCodex := object("AgentRun", "{prompt: Go., model: {name: 'custom:m'}, harness: {name: codex, image: 'codex:1'}}")
	dryRun := func(input string, args ...string) outcome {
		return runWith(input, append([]string{"run", "-f", "-", "--dry-run=client", "-o", "json"}, args...)...)
	}

	It("keeps its spec, and nothing that a cluster added", func() {
		Expect(dryRun(manifest).Out).To(And(ContainSubstring(`"metadata":{"name":"fix","namespace":"team"}`),
			ContainSubstring(`"prompt":"Fix it."`), ContainSubstring(`"secretRef"`), Not(ContainSubstring("Failed"))))
	})

	It("takes the prompt and the flags over it, and sends its git Secret to no other repository", func() {
		Expect(dryRun(manifest, "Other.", "--git", "https://b.example/b", "--verify", "go test", "--image", "golang", "--max-tokens", "9").Out).To(And(
			ContainSubstring(`"prompt":"Other."`), ContainSubstring(`"git":{"url":"https://b.example/b"}`), ContainSubstring(`{"image":"golang"}`),
			ContainSubstring(`{"command":"go test","retries":5}`), ContainSubstring(`{"turns":7,"tokens":9}`)))
	})

	It("takes a harness, and a new image for its own", func() {
		Expect(dryRun(manifest, "--harness", "codex", "--harness-image", "codex:1").Out).To(ContainSubstring(`"harness":{"name":"codex","image":"codex:1"}`))
		Expect(dryRun(withCodex, "--harness-image", "codex:2").Out).To(ContainSubstring(`"harness":{"name":"codex","image":"codex:2"}`))
	})

	DescribeTable("is refused", func(input, why string, args ...string) {
		Expect(dryRun(input, args...)).To(And(ends(2, nothing, why), HaveField("Err", Not(ContainSubstring("hunter2")))))
	},
		Entry("with an unknown field", object("AgentRun", "{promt: x}"), `unknown field "spec.promt"`),
		Entry("with an unknown harness", manifest, "claude-code, codex", "--harness", "claude"),
		Entry("with a harness and no image", manifest, "--harness-image IMAGE", "--harness", "codex"),
		Entry("with another harness's image", withCodex, "--harness-image IMAGE", "--harness", "claude-code"),
		Entry("with an image and no harness", manifest, "add --harness", "--harness-image", "codex:1"),
		Entry("of another kind", object("ToolPolicy", "{}"), "give an AgentRun"),
		Entry("with other objects", manifest+object("ToolPolicy", "{}"), "apply any other objects"),
		Entry("in two namespaces", manifest, "remove one of them", "-n", "other"),
		Entry("with a model's option alone", manifest, "add --model", "--temperature", "1"),
		Entry("with a password in --git", manifest, "--git-secret", "--git", "https://me:hunter2@a.example/a"),
		Entry("with an empty check", manifest, "--verify is empty", "--verify", ""),
		Entry("with the prompt on standard input too", manifest, "cannot hold both", "-"),
	)
})
