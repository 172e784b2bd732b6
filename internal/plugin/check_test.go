//go:build linux

package plugin_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("check", func() {
	var policy string
	BeforeEach(func() { policy = policyFile(writesOut) })

	DescribeTable("explains a verdict and exits with 0",
		func(words, want string) {
			Expect(run(strings.Fields("check -f " + policy + " " + words)...)).To(ends(0, want, nothing))
		},
		Entry(nil, "write_file path=./out/a", `^allow: ToolPolicy/p gating.rules\[1\].*\n  path: +out/a\n$`),
		Entry(nil, "write_file path=a", `^approve: ToolPolicy/p gating.default`),
		Entry(nil, "write_file path=a --unattended", `^block: .*unattended`),
		Entry(nil, "write_file path=locked/a", `message: Keep\\u001b\[2J out.`),
		Entry(nil, "-o json write_file path=out/a", `^{"verdict":"allow","reason":"ToolPolicy/p .*","message":"","path":"out/a"}\n$`),
		Entry(nil, "-o yaml write_file path=out/a", `\nverdict: allow\n`),
	)

	It("names the part of a command that decided", func() {
		Expect(run("check", "-f", samples+"coding-agent.yaml", "run_command", "command=ls && git -C app push")).
			To(ends(0, "^block: ToolPolicy/coding-agent commands.rules\\[0\\].*`git -C app push`\n.*leave pushing to CI", nothing))
	})

	It("follows links in a workspace", func() {
		dir := tree{"out/link": "-> ../locked", "out/away": "-> /etc"}.Create()
		Expect(run("check", "-f", policy, "--workspace", dir, "write_file", "path=out/link/a")).To(ends(0, `^block: .*\n  path: +locked/a`, nothing))
		Expect(run("check", "-f", policy, "--workspace", dir, "write_file", "path=out/away/a")).To(ends(0, `^block: .*out of the workspace`, nothing))
	})

	It("finds a blocked link's target, and a hook in the work tree, as a run does", func() {
		dir := tree{"keys": "-> vault", ".git/config": "[core]\nhooksPath = h\n"}.Create()
		file := policyFile("{gating: {default: allow, rules: [{tools: [read_file], inside: [keys], action: block}]}}")
		Expect(run("check", "-f", file, "--workspace", dir, "read_file", "path=vault/a")).To(ends(0, `^block`, nothing))
		Expect(run("check", "-f", file, "--workspace", dir, "write_file", "path=h/pre-commit")).To(ends(0, `^approve: .*what git executes`, nothing))
	})

	It("applies every guardrail, and says what one in Audit would have done", func() {
		guardrails := object("ClusterToolPolicy", "{permissions: {mode: strict}, namespaceSelector: {matchLabels: {a: b}}}") +
			object("ClusterToolPolicy", "{enforcement: Audit, permissions: {deny: [read_file]}}")
		Expect(runWith(guardrails, "check", "-f", policy, "-f", "-", "read_file", "path=a")).
			To(ends(0, `(?s)^approve: ClusterToolPolicy/p.*audit: +would be block`, nothing))
	})

	It("judges by a candidate alone, and says how it differs beside the policy in force", func() {
		candidate := func(target string) string {
			return file(`{apiVersion: gatehouse.dev/v1alpha1, kind: ToolPolicy, metadata: {name: next}, spec: {enforcement: Audit,
  candidateFor: {name: ` + target + `}, gating: {rules: [{name: writes, tools: [write_file], action: allow}]}}}`)
		}
		inForce := policyFile("{}")
		Expect(run("check", "-f", candidate("p"), "write_file", "path=a")).To(ends(0, `^allow: ToolPolicy/next gating.rules\[writes\]`, nothing))
		Expect(run("check", "-f", inForce, "-f", candidate("p"), "write_file", "path=a")).
			To(ends(0, `(?s)^approve: ToolPolicy/p.*audit: +would be allow: ToolPolicy/next gating.rules\[writes\]`, nothing))
		Expect(run("check", "-f", inForce, "-f", candidate("other"), "read_file", "path=a")).To(ends(0, `^allow`, "is a candidate for ToolPolicy/other"))
	})

	DescribeTable("reads a value as text where the schema says so, and else as JSON",
		func(word, condition string) {
			typed := policyFile(`{gating: {default: block, rules: [{tools: [t], action: allow, when: '` + condition + `'}]},
  customTools: [{name: t, description: d, command: [cat], parameters: {type: object, $defs: {code: {type: string}},
    properties: {s: {type: string}, r: {$ref: "#/$defs/code"}, v: {}}}}]}`)
			Expect(run("check", "-f", typed, "--deps", file(`{"id": 9007199254740993}`), "t", word)).To(ends(0, "^allow", nothing))
		},
		Entry(nil, "s=12", `args.s == "12"`),
		Entry(nil, "r=12", `args.r == "12"`),
		Entry(nil, "s=a=b", `args.s == "a=b"`),
		Entry(nil, "v=9007199254740993", `args.v == deps.id && args.v % 2 == 1`),
		Entry(nil, "v=[true]", `args.v[0] == true`),
		Entry(nil, `v=1,"x":2`, `args.v.startsWith("1,")`),
		Entry(nil, "v=", `args.v == ""`),
	)

	It("warns on standard error", func() {
		Expect(run("check", "-f", policyFile("{commands: {default: approve}}"), "read_file", "path=a")).To(ends(0, "^allow", "^warning: .*file.yaml: ToolPolicy/p: spec.commands"))
		Expect(run("check", "-f", policy, "read_file", "pth=a")).To(ends(0, ".", `did you mean "path"`))
		Expect(run("check", "-f", policy, "red_file")).To(ends(0, "^block", `did you mean "read_file"`))
	})

	DescribeTable("refuses a bad policy with file, field and cause",
		func(content, want string) {
			Expect(run("check", "-f", file(content), "read_file")).To(ends(2, nothing, "(?s)file.yaml.*"+want))
		},
		Entry("a typo", object("ToolPolicy", "{gating: {rules: [{tools: [write_file], action: allow, insdie: [out]}]}}"), `spec.gating.rules\[0\].*did you mean "inside"`),
		Entry("a failing test", object("ToolPolicy", "{tests: [{tool: read_file, expect: block}]}"), `spec.tests\[0\].*expects block`),
		Entry("a dead entry", object("ToolPolicy", "{sandbox: {hidden: [“.env”]}}"), `hidden\[0\].*write ".env" \(line 5\)`),
		Entry("a duplicate key", object("ToolPolicy", "{profile: full, profile: secure}"), "line 5: duplicate key"),
		Entry("two ToolPolicies", object("ToolPolicy", "{}")+object("ToolPolicy", "{}"), "ToolPolicy/p"),
		Entry("no policy", "kind: Pod", "name a file with one"),
	)

	DescribeTable("refuses bad usage",
		func(words, want string) {
			Expect(run(strings.Fields(strings.ReplaceAll(words, "POLICY", policy))...)).To(ends(2, nothing, want))
		},
		Entry(nil, "check read_file", "-f FILE"),
		Entry(nil, "check -f missing.yaml read_file", "missing.yaml: no such file"),
		Entry(nil, "check -f -", "standard input holds the calls"),
		Entry(nil, "check -f - --deps - read_file", "cannot hold both"),
		Entry(nil, "check -f POLICY path=a", "name the tool"),
		Entry(nil, "check -f POLICY read_file a", "not key=value"),
		Entry(nil, "check -f POLICY read_file path=a path=b", "given twice"),
		Entry(nil, "check -f POLICY -o xml read_file", "use json or yaml"),
		Entry(nil, "check -f POLICY --workspace POLICY read_file", "opening the workspace"),
		Entry(nil, "check -f POLICY --deps missing read_file", "reading --deps"),
		Entry(nil, "call -f POLICY read_file", "--workspace DIR"),
		Entry(nil, "call -f POLICY --workspace missing read_file", "opening the workspace"),
		Entry(nil, "test -f POLICY other.yaml", "put -f before each"),
		Entry(nil, "chek", "check"),
	)

	Context("with calls on standard input", func() {
		const (
			read    = `{"tool": "read_file", "args": {"path": "a"}}`
			allowed = `{"verdict":"allow".*\n`
		)

		It("answers lines of any length and ending, in order", func() {
			long := `{"tool": "write_file", "args": {"path": "a", "content": "` + strings.Repeat("x", 8<<20) + `"}}`
			Expect(runWith("\uFEFF"+read+"\r\n\n"+long+"\n"+`{"tool": "list_directory"}`, "check", "-f", policy, "-o", "json")).
				To(ends(0, "^"+allowed+`{"verdict":"approve".*\n`+allowed+"$", nothing))
		})

		DescribeTable("blocks a malformed line in its place, and fails at the end",
			func(line string) {
				Expect(runWith(read+"\n"+line+"\n"+read+"\n", "check", "-f", policy, "-o", "json")).
					To(ends(1, "^"+allowed+`{"verdict":"block","reason":"line 2 is malformed.*\n`+allowed+"$", "line 2"))
			},
			EntryDescription("%s"),
			Entry(nil, "{"), Entry(nil, "null"), Entry(nil, "{}"), Entry(nil, read+read), Entry(nil, `{"tool": 1}`),
			Entry(nil, `{"tool": "read_file", "args": []}`), Entry(nil, `{"tool": "read_file", "arguments": {}}`),
			Entry(nil, `{"tool": "read_file", "args": {"path": ".env", "path": "a"}}`),
		)

		It("answers each line before the next is written", func() {
			in, questions := io.Pipe()
			answers, out := io.Pipe()
			ended := make(chan outcome, 1)
			go func() { ended <- runOn(in, out, "check", "-f", policy) }()
			lines := bufio.NewReader(answers)
			for range 2 {
				Expect(fmt.Fprintln(questions, read)).Error().To(Succeed())
				Expect(lines.ReadString('\n')).To(HavePrefix("allow: "))
			}
			Expect(questions.Close()).To(Succeed())
			Eventually(ended).Should(Receive(Equal(outcome{})))
		})
	})
})

var _ = Describe("test", func() {
	passing := object("ToolPolicy", "{tests: [{tool: read_file, expect: allow}]}")
	failing := object("ToolPolicy", "{tests: [{tool: read_file, expect: block}, {tool: read_file, expect: allow}, {tool: x, expect: allow}]}")
	dead := object("ToolPolicy", "{sandbox: {hidden: [“.env”]}}")
	stored := func(content string) string { return strings.Replace(content, "name: p", "name: p, uid: u", 1) }

	It("fails a policy from a cluster, which check still judges by", func() {
		Expect(runWith(stored(failing), "test", "-f", "-")).To(ends(1, "^FAIL", "2 of 3"))
		Expect(runWith(stored(failing), "check", "-f", "-", "read_file", "path=a")).To(ends(0, "^block: ToolPolicy/p tests", `warning: .*tests\[0\] fails, so its call is held to block`))
	})

	DescribeTable("reports on every policy",
		func(content string, want OmegaMatcher) { Expect(runWith(content, "test", "-f", "-")).To(want) },
		Entry("that passes", passing+object("ClusterToolPolicy", "{}"), ends(0, `^ok .*1 passed\nok .*no tests\n1 passed, 0 failed\n$`, nothing)),
		Entry("that fails", failing+passing, ends(1, `^FAIL .*tests\[0\].*\nFAIL .*tests\[2\].*\nok .*\n2 passed, 2 failed\n$`, "2 of 4")),
		Entry("that is malformed", object("ToolPolicy", "{profil: full}")+failing, ends(2, "^FAIL", "profil")),
		Entry("that has a dead entry", dead, ends(2, nothing, `hidden\[0\].*write ".env"`)),
		Entry("that has one, and is from a cluster", stored(dead), ends(0, "^ok", `warning: .*hidden\[0\].*never matches`)),
		Entry("if there is one", "# nothing", ends(2, nothing, "there is no ToolPolicy")),
	)

	It("reports as JSON", func() {
		Expect(runWith(passing, "test", "-f", "-", "-o", "json").Out).
			To(MatchJSON(`{"policies": [{"file": "standard input", "name": "ToolPolicy/p", "tests": 1}], "passed": 1, "failed": 0}`))
	})

	It("passes every sample, with no warning", func() {
		o := run("test", "-f", samples)
		Expect(o).To(ends(0, `^(ok .* passed\n){6,}\d+ passed, 0 failed\n$`, nothing), o.Out+o.Err)
	})
})
