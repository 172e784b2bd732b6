//go:build linux

package plugin_test

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("the manifest of a run", func() {
	dryRun := func(input string, args ...string) outcome {
		return runWith(input, append([]string{"run", "--dry-run=client", "-o", "yaml", "--model", "custom:m", "--base-url", "http://llm/v1"}, args...)...)
	}
	specOf := func(o outcome) v1alpha1.AgentRunSpec {
		GinkgoHelper()
		Expect(o.Status).To(BeZero(), o.Err)
		var run v1alpha1.AgentRun
		Expect(yaml.UnmarshalStrict([]byte(o.Out), &run)).To(Succeed())
		return run.Spec
	}
	BeforeEach(func() {
		GinkgoT().Setenv("KUBECONFIG", file("not: [a kubeconfig"))
		GinkgoT().Chdir(tree{
			"src/a.txt": "a", "src/sub/b.txt": "b", "src/.git/config": "git", "deps.yaml": "{id: 9007199254740993}",
			"bin/tool": "\x7fELF\x00", "big": strings.Repeat("x", 1<<20+1),
		}.Create())
	})

	It("has the flags for persistence and the TTL", func() {
		Expect(dryRun("", "x", "--persistence", "2Gi", "--storage-class", "fast", "--park-after", "0s", "--ttl", "1h")).To(ends(0,
			`(?s)persistence:\n +parkAfter: 0s\n +size: 2Gi\n +storageClassName: fast\n.*ttlSecondsAfterFinished: 3600\n`, nothing))
		for _, bad := range []string{"--persistence=1", "--persistence=", "--park-after=1m", "--storage-class=fast", "--ttl=-1s", "--ttl=1ms"} {
			flag, _, _ := strings.Cut(bad, "=")
			Expect(dryRun("", "x", bad)).To(ends(2, nothing, flag))
		}
	})

	It("holds what the flags say and nothing else, with no cluster", func() {
		o := dryRun("", "Do it.", "--name", "job", "-n", "team", "--api-key-secret", "llm", "--policy", "p", "--instructions", "Be brief.",
			"--unattended", "--deps", "deps.yaml", "--file", "src/a.txt", "--output-path", "dist",
			"--max-turns", "3", "--max-tokens", "5000000", "--max-active-time", "90s")
		Expect(o).To(ends(0, "id: 9007199254740993\n", nothing))
		Expect(o.Out).To(MatchYAML(`
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: job, namespace: team}
spec:
  prompt: Do it.
  instructions: Be brief.
  model: {name: "custom:m", baseURL: "http://llm/v1", apiKeySecretRef: {name: llm, key: apiKey}}
  policyRef: {name: p}
  unattended: true
  deps: {id: 9007199254740993}
  workspace: {files: {src/a.txt: a}}
  outputs: {paths: [dist]}
  limits: {turns: 3, tokens: 5000000, activeTime: 1m30s}`))
	})

	It("has a price and a limit on cost, exactly as they were typed", func() {
		spec := specOf(dryRun("", "p", "--max-cost", "2.50", "--price", "input=3,cachedInput=0.30,cacheWrite=3.75,output=15"))
		Expect(spec.Limits.Cost).To(Equal("2.50"))
		Expect(spec.Model.Price).To(Equal(&v1alpha1.Price{Input: "3", CachedInput: "0.30", CacheWrite: "3.75", Output: "15"}))
	})

	DescribeTable("keeps a prompt from standard input as it is", func(prompt string) {
		Expect(specOf(dryRun(prompt, "-")).Prompt).To(Equal(prompt))
	}, Entry(nil, "yes"), Entry(nil, "a\x00b"), Entry(nil, "\n\t$(X) $$\r\n  ---\n\n"), Entry(nil, "\x1b[2J\x7f\u0085\u009b\u2028\u202e😀"))

	It("decodes a prompt as its byte order mark says, and guesses no encoding", func() {
		Expect(specOf(dryRun("\ufeffé", "-")).Prompt).To(Equal("é"))
		Expect(specOf(dryRun("\xff\xfe\xe9\x00", "-")).Prompt).To(Equal("é"))
		Expect(dryRun("caf\xe9", "-")).To(ends(2, nothing, "the prompt is not UTF-8"))
		Expect(dryRun(strings.Repeat("é", 1<<20), "-")).To(ends(2, nothing, "over 512 KiB"))
	})

	It("needs git only for a directory that uses git", func() {
		GinkgoT().Setenv("PATH", "")
		Expect(specOf(dryRun("", "p", "--file", "bin")).Workspace.BinaryFiles).To(HaveKey("bin/tool"))
		Expect(dryRun("", "p", "--file", "src")).To(ends(2, nothing, "asking git what it ignores"))
	})

	DescribeTable("places files", func(value string, want map[string]string) {
		Expect(os.Symlink("../deps.yaml", "src/link")).To(Succeed())
		Expect(specOf(dryRun("", "p", "--file", value)).Workspace.Files).To(Equal(want))
	},
		Entry("under their own name", "./src/a.txt", map[string]string{"src/a.txt": "a"}),
		Entry("under another", "x/y=src/a.txt", map[string]string{"x/y": "a"}),
		Entry("in a directory", "x/=src/a.txt", map[string]string{"x/a.txt": "a"}),
		Entry("of a directory, without .git and links", "src", map[string]string{"src/a.txt": "a", "src/sub/b.txt": "b"}),
		Entry("of a directory, at the top", ".=src/sub", map[string]string{"b.txt": "b"}),
	)

	It("keeps modes and binary files", func() {
		Expect(os.Chmod("bin/tool", 0o750)).To(Succeed())
		Expect(specOf(dryRun("", "p", "--file", "bin")).Workspace).To(Equal(&v1alpha1.Workspace{
			BinaryFiles: map[string][]byte{"bin/tool": []byte("\x7fELF\x00")}, FileModes: map[string]int32{"bin/tool": 0o750},
		}))
	})

	DescribeTable("leaves out what git ignores, and says so", func(value, says string, want ...string) {
		GinkgoT().Chdir(tree{
			"repo/.gitignore": "*.log\ndist/\n", "repo/app/a": "", "repo/app/b.log": "", "repo/app/tracked.log": "", "repo/dist/c.log": "",
			"repo/app/inner/.gitignore": "e", "repo/app/inner/d.log": "", "repo/app/inner/e": "", "plain/.gitignore": ".env", "plain/.env": "",
		}.Create())
		Expect(exec.Command("sh", "-ec", "cd repo; git init; git add -f app/tracked.log; git init app/inner").Run()).To(Succeed())
		o := dryRun("", "p", "--file", ".="+value)
		Expect(slices.Sorted(maps.Keys(specOf(o).Workspace.Files))).To(Equal(want))
		Expect(o.Err).To(MatchRegexp(says))
	},
		Entry("in a repository", "repo/app", `"repo/app/b.log", "repo/app/inner/.git", "repo/app/inner/e";`, "a", "inner/.gitignore", "inner/d.log", "tracked.log"),
		Entry("outside one", "plain", `"plain/.env";`, ".gitignore"),
		Entry("but not a file that is named", "repo/app/b.log", "^$", "b.log"),
		Entry("nor a directory", "repo/dist", "^$", "c.log"),
	)

	DescribeTable("is refused, with the cause", func(cause string, args ...string) {
		Expect(dryRun("", args...)).To(ends(2, nothing, cause))
	},
		Entry(nil, "the usage is", "two", "words"),
		Entry(nil, "prompt is empty", "-"),
		Entry(nil, `"big" takes the files over 1 MiB`, "p", "--file", "big"),
		Entry(nil, "no such file", "p", "--file", "missing"),
		Entry(nil, `holds "\.\."`, "p", "--file", "../a=src/a.txt"),
		Entry(nil, "already has", "p", "--file", "src", "--file", "src/a.txt"),
		Entry(nil, "--model: ", "p", "--model", "gpt"),
		Entry(nil, "needs an API key", "p", "--model", "openai:gpt", "--base-url", ""),
		Entry(nil, "not the API key itself\n$", "p", "--api-key-secret", "sk-Secret"),
		Entry(nil, "--name is", "p", "--name", "Job"),
		Entry(nil, "--max-turns must", "p", "--max-turns", "0"),
		Entry(nil, "--max-cost must be US dollars", "p", "--max-cost", "$3"),
		Entry(nil, "--max-cost must be US dollars", "p", "--max-cost", ""),
		Entry(nil, "--max-cost must be above 0", "p", "--max-cost", "0.00"),
		Entry(nil, "--price: output is missing", "p", "--price", "input=3"),
		Entry(nil, "--price: input must be US dollars", "p", "--price", "input=-1,output=1"),
		Entry(nil, "write it like input=3", "p", "--price", "input=1,5,output=1"),
		Entry(nil, "each amount once", "p", "--price", "input=1,input=2,output=1"),
		Entry(nil, "is absolute", "p", "--output-path", "/etc"),
		Entry(nil, "use client, server or none", "p", "--dry-run=yes"),
	)
})
