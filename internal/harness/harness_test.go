package harness_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/harness"
)

func TestHarness(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Harness")
}

func adapter(name string) harness.Adapter {
	GinkgoHelper()
	a, found := harness.Find(name)
	Expect(found).To(BeTrue(), name)
	return a
}

var _ = Describe("Reading a harness's output", func() {
	claudeSession := harness.Event{Session: "de21c31e-ef5b-4c18-a81b-d5349982b7bb"}
	codexSession := harness.Event{Session: "01a2cf53-6e11-7e43-b10d-dfa61653acda"}
	done := harness.Event{Done: true}
	accountClosed := And(HaveField("Failure", ContainSubstring("The account is closed.")), HaveField("Done", false))

	// The recordings are of the real programs, against the scripted model.
	DescribeTable("finds the events in a recording", func(name, recording string, want ...any) {
		output, err := os.ReadFile("testdata/" + name + "-" + recording + ".jsonl")
		Expect(err).NotTo(HaveOccurred())
		var events []harness.Event
		for line := range bytes.Lines(output) {
			if event := adapter(name).Read(line); event != (harness.Event{}) {
				events = append(events, event)
			}
		}
		Expect(events).To(HaveExactElements(want...))
	},
		Entry(nil, "claude-code", "answer", claudeSession, done),
		Entry(nil, "claude-code", "killed", claudeSession),
		Entry(nil, "claude-code", "api-error", claudeSession, accountClosed),
		Entry(nil, "claude-code", "no-tools", HaveField("Failure", ContainSubstring("did not connect")), done),
		Entry(nil, "codex", "answer", codexSession, done),
		Entry(nil, "codex", "killed", codexSession),
		Entry(nil, "codex", "api-error", codexSession, accountClosed),
	)

	It("takes an error with no cause for a failure", func() {
		Expect(adapter("claude-code").Read([]byte(`{"type":"result","is_error":true}`)).Failure).NotTo(BeEmpty())
		Expect(adapter("codex").Read([]byte(`{"type":"turn.failed"}`)).Failure).NotTo(BeEmpty())
	})

	It("finds nothing in a line that is no event", func() {
		for _, name := range harness.Names() {
			for _, line := range []string{"", "warning", "null", "[]", `{"type":7}`, `{"type":"result","is_error":"yes"}`} {
				Expect(adapter(name).Read([]byte(line))).To(BeZero(), "%s: %s", name, line)
			}
		}
	})
})

var _ = Describe("Launching a harness", func() {
	settings := harness.Settings{
		ModelURL: "http://127.0.0.1:61080", MCPURL: "http://127.0.0.1:61080/mcp", Dir: "/workspace", Model: "m", Session: "--s",
		Instructions: "\"\n[features]\x7f", ReasoningEffort: "high", MaxOutputTokens: 9000, ContextWindow: 150000,
	}

	It("gives Claude Code the run's settings, and no tool of its own", func() {
		launch := adapter("claude-code").Launch(settings)
		Expect(launch.Command).To(ContainElements("--tools=", "--model=m", "--effort=high", "--resume=--s", ContainSubstring(settings.MCPURL)))
		Expect(launch.Files).To(HaveKeyWithValue("instructions.md", settings.Instructions))
		Expect(launch.Env).To(And(HaveKeyWithValue("ANTHROPIC_BASE_URL", settings.ModelURL),
			HaveKeyWithValue("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "9000"), HaveKeyWithValue("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "150000")))
	})

	It("gives Codex the run's settings, with the instructions as one string", func() {
		launch := adapter("codex").Launch(settings)
		Expect(launch.Command[len(launch.Command)-4:]).To(HaveExactElements("resume", "--", "--s", "-"))
		Expect(launch.Files["codex/config.toml"]).To(And(
			ContainSubstring(`developer_instructions = "\"\n[features]\u007f"`+"\n"), ContainSubstring(`model_reasoning_effort = "high"`),
			ContainSubstring("model_context_window = 150000"), ContainSubstring(`base_url = "http://127.0.0.1:61080/v1"`)))
	})
})

var _ = It("Each image's recipe pins the version that its adapter was tested with", func() {
	recipes, err := filepath.Glob("../../harnesses/*/Dockerfile")
	Expect(err).NotTo(HaveOccurred())
	Expect(recipes).To(HaveLen(len(harness.Names())))
	for _, recipe := range recipes {
		Expect(os.ReadFile(recipe)).To(ContainSubstring("\nARG VERSION=%s\n", adapter(filepath.Base(filepath.Dir(recipe))).Tested))
	}
})
