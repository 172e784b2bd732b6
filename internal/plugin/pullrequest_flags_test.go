//go:build linux

package plugin_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The flags for a pull request", func() {
	const (
		plain  = "{prompt: Fix it., model: {name: 'ollama:qwen3'}}"
		withPR = `{prompt: Fix it., model: {name: 'ollama:qwen3'}, workspace: {git: {url: "https://a.example/a"}},
  outputs: {pullRequest: {forge: gitea, secretRef: {name: f}, apiURL: "https://a.example/api", draft: true, labels: [x]}}}`
	)
	dryRun := func(spec, flags string) outcome {
		return runWith(object("AgentRun", spec), strings.Fields("run -f - --dry-run=client -o json "+flags)...)
	}

	DescribeTable("give", func(spec, flags, want string) {
		Expect(dryRun(spec, flags).Out).To(ContainSubstring(`"pullRequest":{` + want + "}"))
	},
		EntryDescription("%[2]q"),
		Entry(nil, plain, "--git https://GitHub.com/a/b --git-secret g --pr", `"forge":"github","secretRef":{"name":"g"}`),
		Entry(nil, plain, "--git https://gitlab.com/a/b --forge-secret f", `"forge":"gitlab","secretRef":{"name":"f"}`),
		Entry(nil, plain, "--git https://codeberg.org/a/b --git-secret g --forge-secret f --pr-base dev --pr-branch fix --pr-draft --pr-label a,b --pr-label c",
			`"forge":"gitea","secretRef":{"name":"f"},"base":"dev","branch":"fix","draft":true,"labels":["a,b","c"]`),
		Entry(nil, withPR, "", `"forge":"gitea","secretRef":{"name":"f"},"apiURL":"https://a.example/api","draft":true,"labels":["x"]`),
		Entry(nil, withPR, "--git https://a.example/b --pr-draft=false", `"forge":"gitea","secretRef":{"name":"f"},"apiURL":"https://a.example/api","labels":["x"]`),
		Entry(nil, withPR, "--git https://github.com/a/b --forge-secret g", `"forge":"github","secretRef":{"name":"g"},"draft":true,"labels":["x"]`),
	)

	It("can take a manifest's away", func() {
		Expect(dryRun(withPR, "--pr=false")).To(And(ends(0, "a.example", nothing), HaveField("Out", Not(ContainSubstring("pullRequest")))))
	})

	It("take a batch's placeholders", func() {
		Expect(runWith("name\napi\n", "batch", "create", "-f", file(object("AgentRun", plain)), "--items", "-", "--items-format", "csv", "--dry-run", "-o", "json",
			"--git", "https://github.com/a/{{ item.name }}", "--forge-secret", "f", "--pr-branch", "fix/{{ item.name }}").Out).To(
			ContainSubstring(`"pullRequest":{"forge":"github","secretRef":{"name":"f"},"branch":"fix/{{ item.name }}"}`))
	})

	DescribeTable("are refused", func(spec, flags, why string) {
		Expect(dryRun(spec, flags)).To(And(ends(2, nothing, why), HaveField("Err", Not(ContainSubstring("hunter2")))))
	},
		EntryDescription("%[2]q"),
		Entry(nil, plain, "--pr", "add --git"),
		Entry(nil, plain, "--git https://github.com/a/b --pr", "--forge-secret"),
		Entry(nil, plain, "--git https://github.com.example/a/b --forge-secret f", "needs --forge"),
		Entry(nil, withPR, "--git https://github.com/a/b", "--forge-secret"),
		Entry(nil, withPR, "--forge forgejo", "stands for Forgejo"),
		Entry(nil, withPR, "--forge-secret ghp_hunter2", "not the token"),
		Entry(nil, withPR, "--pr-label=", "is empty"),
		Entry(nil, withPR, "--pr=false --pr-draft", "remove it"),
	)
})
