package pullrequest_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/pullrequest"
)

func TestPullRequest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Pull request")
}

var _ = DescribeTable("The default branch", func(name, origin, scheduleLabel, want string) {
	run := &v1alpha1.AgentRun{Spec: v1alpha1.AgentRunSpec{Outputs: &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{}}}}
	run.Namespace, run.Name = "team", name
	run.Annotations, run.Labels = map[string]string{v1alpha1.OriginAnnotation: origin}, map[string]string{v1alpha1.ScheduleLabel: scheduleLabel}
	Expect(pullrequest.Branch(run)).To(And(Equal("gatehouse/team/"+want), Satisfy(pullrequest.IsBranch)))
},
	Entry("of a run", "fix", "", "", "fix"),
	Entry("of a name that git refuses", "yarn.lock", "", "", "yarn.lock_"),
	Entry("of a schedule", "nightly-2930", "gatehouse.dev/schedule=nightly", "nightly", "nightly"),
	Entry("of a schedule that was started by hand", "nightly-now-x7k2p", "", "nightly", "nightly"),
	Entry("of a run that only claims a schedule", "fix", "", "nightly", "fix"),
	Entry("of a request that has a schedule's name", "nightly", "gatehouse.dev/request=nightly,gatehouse.dev/template=fix", "", "fix__nightly"),
	Entry("of an item's retry", "bump-3-2", "gatehouse.dev/batch=bump,gatehouse.dev/item=3", "", "bump_3"),
	Entry("of a schedule's named item", "n-1-3", "gatehouse.dev/batch=n-1,gatehouse.dev/item=3,gatehouse.dev/item-key=api,gatehouse.dev/schedule=n", "n", "n_api"),
)

var _ = It("gives each item's name its own key, which fits a label and a branch", func() {
	keys := map[string]bool{"3": true}
	for _, name := range []string{"api", "API", "a/b", "a-b", "a b", "3", "-", "日本", "x.lock", "a,b=c", strings.Repeat("a", 300), strings.Repeat("a", 301)} {
		key := pullrequest.ItemKey(v1alpha1.BatchItem{"name": name})
		Expect(keys).NotTo(HaveKey(key))
		Expect(validation.IsValidLabelValue(key)).To(BeEmpty())
		Expect(key).To(Satisfy(pullrequest.IsBranch))
		keys[key] = true
	}
})
