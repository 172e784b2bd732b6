package approvalview_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = It("shows a publication's target, verification and protected files before its diff", func() {
	a := &v1alpha1.Approval{}
	a.Namespace, a.Spec.Request = "team", v1alpha1.ApprovalRequest{
		Run: "fix", Tool: tool.Publish, Preview: "[cut: of 2 files]\ndiff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@ func\n--- removed\n+added\n",
	}
	a.Spec.Request.Arguments.Raw = []byte(`{"base": "main", "title": "Fix", "verified": "make", "changed": 2, "protected": ["changed x"], "protectedCount": 1}`)
	sections := approvalview.Of(a, nil, nil).Sections
	Expect(sections).To(HaveExactElements(
		HaveField("Title", "Pull request"), HaveField("Title", "Verify passed"), HaveField("Title", "Protected files that change: 1"),
		HaveField("Title", HavePrefix("Title")), HaveField("PatchCommand", "kubectl gatehouse cp -n team fix --patch"),
	))
	Expect(sections[4].Blocks).To(ContainElements(
		approvalview.Block{Text: "--- a/x", Kind: approvalview.DiffHeader}, approvalview.Block{Text: "--- removed", Kind: approvalview.Removed},
	))
	a.Spec.Request.Preview = "diff --git a/x b/x\nBinary files a/x and b/x differ\n"
	Expect(approvalview.Of(a, nil, nil).Sections[4].Warning).To(Equal("Binary files whose content is not shown: 1."))
	a.Spec.EditedArguments = &a.Spec.Request.Arguments
	Expect(approvalview.Summary(a)).To(Equal("2 files (1 protected) into main: Fix"))
})
