package render

import (
	"encoding/json"
	"flag"
	"strings"

	"github.com/charmbracelet/x/ansi"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

var _ = BeforeSuite(func() {
	Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	Expect(flag.Set("rapid.nofailfile", "true")).To(Succeed())
})

// awkwardText is made of what terminals, YAML and diffs give a meaning to.
var awkwardText = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n", " ", "\t", "\r", "a", "Tool      read_file", "\x1b[2J", "\u202e", "\u0085", "\u2028", "\ufeff", "\uffff", "\U000e0041",
		"\u00a0", "😀", "日本", "#", ": ", "- ", "---", "...", `"`, `\`, "'", "|", "true", "010", "\x00", "\x7f",
	})
	return strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
})

func toJSON(value any) []byte {
	GinkgoHelper()
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return encoded
}

func approval(tool, arguments, preview string) *v1alpha1.Approval {
	a := &v1alpha1.Approval{}
	a.Namespace, a.Name = "team", "notes-1"
	a.Spec.Request = v1alpha1.ApprovalRequest{Run: "notes", Tool: tool, Reason: "ToolPolicy/p gating.default", Preview: preview}
	a.Spec.Request.Arguments.Raw = []byte(arguments)
	return a
}

func show(a *v1alpha1.Approval, exact []byte, color bool) string {
	return Approval(approvalview.Of(a, exact, nil), terminal.Screen{Color: color})
}

const (
	write = `{"path": "a.txt", "content": "all of the content"}`
	diff  = "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n same\n--- old\n+++ new\n"
)

var _ = Describe("An Approval on a terminal", func() {
	It("shows a command with everything needed to decide it", func() {
		a := approval("run_command", `{"command": "make && rm -r build", "escalate": true}`, "rm -r build")
		request := &a.Spec.Request
		request.RunScope, request.ExcludedApprover = "later calls of rm", "bob"
		request.Approvers = &v1alpha1.Approvers{Users: []string{"alice"}, Groups: []string{"sre"}}
		request.Rehearsal = &v1alpha1.Rehearsal{Message: "It timed out.", Deleted: []string{"build/a\ncreated b"}}
		view := show(a, nil, false)
		for _, part := range []string{
			"team/notes-1", "ToolPolicy/p gating.default", "alice, group sre; bob created the run", "later calls of rm",
			"Command\n│ make && rm -r build\n", "What needs approval\n│ rm -r build\n", "│ escalate: true\n",
			"Rehearsal, not completed\n│ It timed out.\n" + `│ deleted build/a\ncreated b`,
		} {
			Expect(view).To(ContainSubstring(part))
		}
	})

	It("shows why the call is made, and who has approved it so far", func() {
		a := approval("run_command", `{"command": "git push"}`, "")
		request := &a.Spec.Request
		request.Required, request.ApprovedBy = 2, []string{"alice"}
		request.Rules = []v1alpha1.AskingRule{{Policy: "ToolPolicy/p", Rule: "pushes", Message: "Check the branch."}}
		request.Context = v1alpha1.ApprovalContext{Task: "Upgrade.", Requester: "carl", Repository: "https://example.com/a", Item: "b, item 3", ModelSaid: "Tests pass."}
		for _, part := range []string{
			"Approvals 1 of 2, approved by alice\n", "Task      Upgrade.\nRequester carl\nRepo      https://example.com/a\nItem      b, item 3\n",
			"Rule      pushes of ToolPolicy/p: Check the branch.\n", "The model's own words, not checked\n│ Tests pass.\n",
		} {
			Expect(show(a, nil, false)).To(ContainSubstring(part))
		}
		a.Spec.Decision, a.Spec.DecidedBy = v1alpha1.DecisionApprove, "bob"
		Expect(show(a, nil, false)).To(ContainSubstring("2 of 2, approved by alice, bob"))
		a.Spec.EditedArguments = &runtime.RawExtension{Raw: []byte(`{"command":"true"}`)}
		Expect(show(a, nil, false)).To(ContainSubstring("1 of 2, approved by bob"))
	})

	It("shows the outcome and the edit of a decided Approval", func() {
		a := approval("write_file", write, "")
		a.Spec.Decision, a.Spec.DecidedBy = v1alpha1.DecisionApprove, "ann"
		a.Spec.EditedArguments = &runtime.RawExtension{Raw: []byte(`{"path":"b.txt"}`)}
		Expect(show(a, nil, false)).To(MatchRegexp(`(?s)Outcome +Approved as edited by ann.*a\.txt.*approved instead.*path: "b\.txt"`))
	})

	It("colours a diff, also where a changed line looks like a header", func() {
		Expect(show(approval("write_file", write, diff), nil, true)).To(And(
			ContainSubstring("\x1b[2m--- a/a.txt"), ContainSubstring("\x1b[31m--- old"), ContainSubstring("\x1b[32m+++ new")))
	})

	DescribeTable("leaves the content out only if the diff is whole", func(preview string, shown bool) {
		view := show(approval("write_file", write, preview), nil, false)
		Expect(strings.Contains(view, "all of the content")).To(Equal(shown), view)
	},
		Entry("whole", diff, false),
		Entry("whole, without a last newline", diff+"\\ No newline at end of file\n", false),
		Entry("whole, after a remark", "[A new file.]\n"+diff, false),
		Entry("absent", "", true),
		Entry("not a diff", "The file is binary.", true),
		Entry("followed by a note", diff+"[Cut: it goes on.]\n", true),
		Entry("short of a line", strings.TrimSuffix(diff, "+++ new\n"), true),
		Entry("cut in its last line", text.Cut(diff, len(diff)-3), true),
	)

	It("shows what an edit replaces, if the file is hidden from the diff", func() {
		a := approval("edit_file", `{"old_text": "before", "new_text": "after"}`, "[Hidden.]\n--- a/a\n+++ b/a\n@@ -0,0 +1 @@\n+after\n")
		Expect(show(a, nil, false)).To(ContainSubstring(`old_text: "before"`))
	})

	It("shows the exact arguments, or says that it does not", func() {
		a := approval("write_file", `{"content": "the start"}`, diff)
		a.Spec.Request.ExactArguments = &v1alpha1.ExactArguments{Message: "content was cut"}
		Expect(show(a, nil, false)).To(And(ContainSubstring("the start"), ContainSubstring("content was cut")))
		Expect(show(a, []byte(write), false)).To(And(ContainSubstring("all of the content"), Not(ContainSubstring("was cut"))))
	})

	It("wraps a long line behind the gutter, and loses none of it", func() {
		command := strings.Repeat("echo  x; ", 40)
		view := show(approval("run_command", string(toJSON(map[string]any{"command": command})), ""), nil, false)
		Expect(strings.ReplaceAll(view, "\n┆ ", "")).To(ContainSubstring("│ " + command))
	})

	It("lets no text of a model control the terminal, overflow, or start a line", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			s := awkwardText.Draw(t, "text")
			tool := rapid.SampledFrom([]string{"write_file", "run_command", "custom"}).Draw(t, "tool")
			a := approval(tool, string(toJSON(map[string]any{"command": s, s: []any{s}})), s)
			a.Spec.Request.ResolvedPath, a.Spec.Request.RunScope = s, s
			a.Spec.Request.Rehearsal = &v1alpha1.Rehearsal{Message: s, Created: []string{s}}
			a.Spec.Request.Context = v1alpha1.ApprovalContext{Task: s, Item: s, ModelSaid: s}
			a.Spec.Request.Rules = []v1alpha1.AskingRule{{Rule: s, Message: s}}
			width := rapid.IntRange(40, 100).Draw(t, "width")
			for _, line := range ApprovalLines(approvalview.Of(a, nil, nil), width, false) {
				if text.Escape(line) != line || strings.ContainsAny(line, "\n\t") || ansi.StringWidth(line) > width || strings.HasPrefix(line, "Tool      read") {
					t.Fatalf("bad line %q", line)
				}
			}
		})
	})
})
