package approvalview_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
)

func TestApprovalView(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Approval view")
}

func approved(tool, runScope string, scope v1alpha1.Scope, edit string) *v1alpha1.Approval {
	a := &v1alpha1.Approval{}
	a.Spec.Request.Tool = tool
	a.Spec.Request.Summary, a.Spec.Request.RunScope = "asked", runScope
	a.Spec.Decision, a.Spec.DecidedBy, a.Spec.Scope = v1alpha1.DecisionApprove, "ann", scope
	if edit != "" {
		a.Spec.EditedArguments = &runtime.RawExtension{Raw: []byte(edit)}
	}
	return a
}

var _ = Describe("A decided Approval", func() {
	DescribeTable("names its scope and the call that was approved", func(a *v1alpha1.Approval, outcome, summary string) {
		Expect([]string{approvalview.Outcome(a), approvalview.Summary(a)}).To(HaveExactElements(outcome, summary))
	},
		Entry("once", approved("write_file", "later calls", "", ""), "Approved by ann", "asked"),
		Entry("for the run", approved("write_file", "later calls", v1alpha1.ScopeRun, ""), "Approved for the run by ann", "asked"),
		Entry("once, where the run was not on offer", approved("run_command", "", v1alpha1.ScopeRun, ""), "Approved by ann", "asked"),
		Entry("an edited path", approved("write_file", "later calls", v1alpha1.ScopeRun, `{"path":"b"}`), "Approved as edited by ann", "b"),
		Entry("an edited command", approved("run_command", "", "", `{"command":"ls\u001b"}`), "Approved as edited by ann", `ls\u001b`),
		Entry("an edit of another tool", approved("deploy", "", "", `{"path":"b"}`), "Approved as edited by ann", `{"path":"b"}`),
	)
})

var _ = It("A view holds the text of a call as it is, and leaves escaping to the renderer", func() {
	a := &v1alpha1.Approval{}
	a.Spec.Request.Tool, a.Spec.Request.Arguments.Raw = "run_command", []byte(`{"command":"a\n\u001b<b>"}`)
	Expect(approvalview.Of(a, nil, nil).Sections).To(HaveExactElements(
		approvalview.Section{Title: "Command", Content: approvalview.Command, Blocks: []approvalview.Block{{Text: "a\n\x1b<b>", Kind: approvalview.Important}}}))
})
