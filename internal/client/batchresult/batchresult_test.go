package batchresult_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
)

func TestBatchResult(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "BatchResult")
}

type status = v1alpha1.AgentBatchStatus

const (
	succeeded = v1alpha1.RunSucceeded
	failed    = v1alpha1.RunFailed
)

// try returns a run of item 0 that has used ten tokens for each of its number.
func try(number int, phase v1alpha1.RunPhase) *v1alpha1.AgentRun {
	return &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.ItemLabel: "0", v1alpha1.TryLabel: fmt.Sprint(number)}},
		Status:     v1alpha1.AgentRunStatus{Phase: phase, Usage: v1alpha1.Usage{InputTokens: int64(9 * number), OutputTokens: int64(number)}},
	}
}

func counts(counts ...*int64) (shown string) {
	for _, n := range counts {
		if n == nil {
			shown += " ?"
		} else {
			shown += fmt.Sprint(" ", *n)
		}
	}
	return shown
}

var _ = DescribeTable("An item's phase, reason, tries and tokens", func(s status, want, message string, runs ...*v1alpha1.AgentRun) {
	b := &v1alpha1.AgentBatch{Spec: v1alpha1.AgentBatchSpec{Retries: 1}, Status: s}
	results, err := batchresult.Of(b, make([]v1alpha1.BatchItem, 1), runs)
	Expect(err).NotTo(HaveOccurred())
	r := results[0]
	Expect(string(r.Phase) + "/" + r.Reason + counts(r.Tries, r.Tokens, r.TotalTokens)).To(Equal(want))
	Expect(r.Message).To(MatchRegexp(message))
},
	Entry("are its last try's", status{SucceededItems: "0"}, "Succeeded/ 10 100 ?", "^$", try(10, succeeded), try(9, failed)),
	Entry("sum up all tries", status{FailedItems: "0"}, "Failed/ 2 20 30", "^$", try(1, failed), try(2, failed)),
	Entry("outlast its run", status{FailedItems: "0"}, "Failed/RunDeleted ? ? ?", "deleted"),
	Entry("are not those of a failure before a deleted success", status{SucceededItems: "0"}, "Succeeded/RunDeleted ? ? ?", "deleted", try(1, failed)),
	Entry("ignore a retry that never started", status{FailedItems: "0"}, "Failed/ 1 10 10", "later try", try(1, failed), try(2, "")),
	Entry("before its turn", status{}, "Pending/NotCreated 0 0 0", "try 1"),
	Entry("when its run is newer than the batch's status", status{}, "Pending/ 1 10 10", "", try(1, "")),
	Entry("between tries", status{Runs: []v1alpha1.BatchRun{{Try: 2}}}, "Pending/NotCreated 1 0 10", "try 2", try(1, failed)),
	Entry("under way", status{Runs: []v1alpha1.BatchRun{{Try: 1, UID: "u"}}}, "Running/ 1 10 10", "", try(1, v1alpha1.RunRunning)),
	Entry("deleted under way", status{Runs: []v1alpha1.BatchRun{{Try: 2, UID: "u"}}}, "Unknown/RunDeleted 2 ? ?", "not counted", try(1, failed)),
	Entry("when the batch ended first", status{Phase: failed}, "NotRun/ 0 0 0", "ended", try(1, "")),
)

var _ = DescribeTable("An item's cost, and that of all its tries", func(first, second v1alpha1.Spending, cost, total *string) {
	runs := []*v1alpha1.AgentRun{try(1, failed), try(2, failed)}
	for i, spent := range []v1alpha1.Spending{first, second} {
		runs[i].Status.Usage.Turns, runs[i].Status.Usage.Spending = 1, spent
	}
	Expect(batchresult.Of(&v1alpha1.AgentBatch{Status: status{FailedItems: "0"}}, make([]v1alpha1.BatchItem, 1), runs)).To(ConsistOf(
		And(HaveField("Cost", Equal(cost)), HaveField("TotalCost", Equal(total)))))
},
	Entry("are exact", v1alpha1.Spending{Cost: "0.1"}, v1alpha1.Spending{Cost: "0.2"}, new("0.2"), new("0.3")),
	Entry("have no total after a try of unknown cost", v1alpha1.Spending{}, v1alpha1.Spending{Cost: "0.2"}, new("0.2"), nil),
	Entry("are never a part", v1alpha1.Spending{Cost: "0.1"}, v1alpha1.Spending{PartialCost: "0.2"}, nil, nil),
)

var _ = It("Each item has a directory that no name can move or share", func() {
	var items []v1alpha1.BatchItem
	var want []any
	for _, pair := range [][2]string{
		{"api", "api"}, {"Web", "Web@1"}, {"web", "web@2"}, {"web@2", "web-2@3"}, {"../../x", "x@4"}, {"..", "item@5"}, {"", "item@6"},
		{`C:\a`, "C-a@7"}, {"api.", "api@8"}, {"NUL.txt", "NUL-txt@9"}, {".git", "git@10"}, {"-rf", "rf@11"}, {"a\x1b\n\x00b", "a-b@12"},
		{"caf\u00e9", "caf\u00e9@13"}, {"cafe\u0301", "cafe@14"}, {strings.Repeat("語", 300), strings.Repeat("語", 50) + "@15"},
		{"v1.2_x", "v1.2_x"}, {"objects", "objects@17"}, {"tail\n", "tail@18"},
	} {
		items, want = append(items, v1alpha1.BatchItem{"name": pair[0]}), append(want, HaveField("Directory", pair[1]))
	}
	Expect(batchresult.Of(&v1alpha1.AgentBatch{}, items, nil)).To(HaveExactElements(want...))
})

var _ = Describe("A rerun", func() {
	It("has its batch's template and limits, but not its owner, suspension or cancellation", func() {
		template := v1alpha1.RunTemplate{Spec: v1alpha1.AgentRunSpec{Prompt: `{{ item.a }} {{ "{{" }}`}}
		again := batchresult.Rerun(&v1alpha1.AgentBatch{
			ObjectMeta: metav1.ObjectMeta{
				Name: "audit", Namespace: "team", UID: "u", OwnerReferences: []metav1.OwnerReference{{Name: "nightly"}},
				Labels:      map[string]string{"team": "a", v1alpha1.ScheduleLabel: "nightly", "app.kubernetes.io/instance": "x", "kustomize.toolkit.fluxcd.io/name": "x"},
				Annotations: map[string]string{v1alpha1.CreatorAnnotation: "ann", v1alpha1.AdmittedAnnotation: "then"},
			},
			Spec:   v1alpha1.AgentBatchSpec{Template: template, ItemsFrom: &v1alpha1.ItemsSource{}, Retries: 2, Suspend: true, Cancel: true},
			Status: status{Phase: failed},
		}, []batchresult.Result{{Item: v1alpha1.BatchItem{"a": "b"}}, {}})
		Expect(again).To(Equal(&v1alpha1.AgentBatch{
			ObjectMeta: metav1.ObjectMeta{
				Name: "audit-rerun", Namespace: "team", Labels: map[string]string{"team": "a"}, Annotations: map[string]string{"gatehouse.dev/rerun-of": "audit"},
			},
			Spec: v1alpha1.AgentBatchSpec{Template: template, Items: []v1alpha1.BatchItem{{"a": "b"}, {}}, Retries: 2},
		}))
	})

	It("of a run pushes the branch that the run pushed", func() {
		pr := v1alpha1.PullRequest{Forge: v1alpha1.ForgeGitea, Draft: true, Labels: []string{"a"}}
		run := &v1alpha1.AgentRun{Spec: v1alpha1.AgentRunSpec{Outputs: &v1alpha1.Outputs{PullRequest: new(pr)}}}
		Expect(batchresult.RerunOne(run).Spec.PullRequest()).To(Equal(&pr))
		pr.Branch = "gatehouse/team/fix"
		run.Status.PullRequest = &v1alpha1.PullRequestStatus{Branch: pr.Branch}
		Expect(batchresult.RerunOne(run).Spec.PullRequest()).To(Equal(&pr))

		By("being a follow-up, which may have opened the pull request itself")
		run.Spec.ContinueFrom = &v1alpha1.ContinueFrom{Run: "first", UID: "uid"}
		Expect(batchresult.RerunOne(run).Spec).To(And(HaveField("Outputs.PullRequest", &pr), HaveField("ContinueFrom", run.Spec.ContinueFrom)))
	})

	DescribeTable("is named", func(name, want string) {
		Expect(batchresult.Rerun(&v1alpha1.AgentBatch{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "12345678"}}, nil).Name).To(Equal(want))
	},
		Entry(nil, "a-rerun", "a-rerun-2"),
		Entry(nil, "a-rerun-9", "a-rerun-10"),
		Entry(nil, strings.Repeat("a", 50)+".-2900000000", strings.Repeat("a", 50)+"-12345-rerun"),
	)
})
