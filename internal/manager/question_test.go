package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = It("A model's question takes a comment as its answer, from the run's creator too", func() {
	a := startCarlsRun()
	q := a.ask(func(ask *gatewayrpc.Ask) {
		ask.Tool, ask.ResolvedPath, ask.Args = tool.AskUser, "", tool.Args{"question": "Which\nregion?\x1b", "options": []any{"eu\nus"}}
		ask.Question, ask.Approvers = tool.QuestionIn(ask.Args), &v1alpha1.Approvers{Users: []string{"dana"}}
	})
	Expect(q.approval.Spec.Request.Question).To(Equal(&v1alpha1.Question{Text: "Which\nregion?\\u001b", Options: []string{"eu us"}}))
	Eventually(current(a.run)).Should(HaveField("Status.Conditions", ContainElement(HaveField("Message", HaveSuffix(`question: Which region?\u001b`)))))

	Expect(q.decide("carl", v1alpha1.DecisionApprove)).To(failWith("the comment is your answer"))
	Expect(patch(as("carl"), q.approval, `spec: {comment: " "}`)).To(failWith("the comment is your answer"))
	Expect(patch(as("carl"), q.approval, "spec: {decision: approve, comment: eu, scope: run}")).To(failWith("for one question"))
	Expect(patch(as("carl"), q.approval, "spec: {decision: approve, comment: eu, editedArguments: {question: a}}")).To(failWith("cannot be edited"))
	Expect(patch(as("eve"), q.approval, "spec: {comment: us}")).To(failWith("not an approver"))

	Expect(patch(as("carl"), q.approval, "spec: {comment: eu}")).To(Succeed())
	Expect(a.Claim(ctx, q.ref)).To(And(HaveField("Phase", v1alpha1.ApprovalApproved), HaveField("DecidedBy", "carl"), HaveField("Comment", "eu")))
	Eventually(current(q.approval)).Should(HaveField("Status.Conditions", ContainElement(HaveField("Message", "Answered by carl."))))
})
