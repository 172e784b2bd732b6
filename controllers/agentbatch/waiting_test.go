package agentbatch

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// reconcileOnce plans for runs that Ask in a pod, are Parked, Run in a pod, are Queued or have Failed. A small letter is
// a run that is listed as waiting. It returns the same letters afterwards, N for each new run, and X for one to cancel.
func reconcileOnce(spec string, slots int, before string) (after, message string) {
	b := &v1alpha1.AgentBatch{Status: v1alpha1.AgentBatchStatus{Total: 1000}}
	Expect(yaml.UnmarshalStrict([]byte(spec), &b.Spec)).To(Succeed())
	runs := map[types.UID]*v1alpha1.AgentRun{}
	for i, letter := range before {
		run, kind := &v1alpha1.AgentRun{}, unicode.ToUpper(letter)
		if kind == 'A' || kind == 'R' {
			run.Status.PodName, run.Status.AgentID = "pod", "agent"
		}
		switch kind {
		case 'A', 'P':
			run.Status.PendingApproval = "question"
		case 'Q':
			runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonQueued}, time.Now())
		case 'F':
			runstatus.Set(run, endings['F'], time.Now())
		}
		uid := types.UID(fmt.Sprint(i))
		runs[uid] = run
		b.Status.Runs = append(b.Status.Runs, v1alpha1.BatchRun{Item: int32(i), Try: 1, UID: uid, Waiting: letter != kind})
	}
	t, err := newTracker(b)
	Expect(err).To(Succeed())
	t.recordRuns(runs)
	t.plan(t.shareParallelism(runs, slots))
	surplus := t.surplus(runs)
	for i, entry := range t.Runs {
		letter := "N"
		if entry.UID != "" {
			letter = strings.ToUpper(before[entry.Item : entry.Item+1])
		}
		if entry.Waiting {
			letter = strings.ToLower(letter)
		}
		if t.stopReason() != nil && surplus.Has(entry.UID) {
			letter = "X"
		}
		after += letter
		t.Runs[i].UID = "created"
	}
	return after, t.summarize().Message
}

var _ = DescribeTable("A batch whose runs wait for people", func(spec string, slots int, before, want string) {
	after, _ := reconcileOnce("{parallelism: 2, "+spec+"}", slots, before)
	Expect(after).To(Equal(want))
},
	Entry("first lists them as waiting", "", 0, "AR", "aR"),
	Entry("then starts other items", "", 0, "aR", "aRN"),
	Entry("lets only as many go on as its parallelism, ahead of new items", "", 0, "rrrr", "RRrr"),
	Entry("prefers those that have a pod", "", 0, "qrR", "qRR"),
	Entry("gives a parked run its turn", "", 0, "qqR", "QqR"),
	Entry("lets none take the place of a failure too many", "maxFailed: 0", 0, "FRrrp", "RXXX"),
	Entry("lets those within its parallelism keep waiting after that", "maxFailed: 0", 0, "Fapp", "aXX"),
	Entry("does not let a queued run wait for the slot of one that waits for it", "", 4, "rrQQ", "RRqq"),
	Entry("holds the retry of one that was lost while it waited", "retries: 1", 0, "fRR", "nRR"),
	Entry("keeps 50 waiting pods at most", "", 0, strings.Repeat("a", 49)+"AA", strings.Repeat("a", 50)+"A"),
	Entry("leaves half of the namespace's slots", "", 4, "aAA", "aaA"),
	Entry("does not count parked runs as pods", "template: {spec: {persistence: {}}}", 2, "pppaAP", "pppaAp"),
	Entry("takes maxWaiting as given", "maxWaiting: 3", 2, "aaAA", "aaaA"),
	Entry("counts every run with maxWaiting: 0", "maxWaiting: 0", 0, "AP", "AP"),
)

var _ = It("A batch says when only a person can make it go on", func() {
	_, message := reconcileOnce("{parallelism: 1, maxWaiting: 1}", 0, "aA")
	Expect(message).To(ContainSubstring("(998), decide their Approvals or raise spec.maxWaiting"))
})
