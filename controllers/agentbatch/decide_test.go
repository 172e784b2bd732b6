package agentbatch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

func TestAgentBatch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "AgentBatch")
}

var endings = map[byte]runstatus.State{
	'S': {Phase: v1alpha1.RunSucceeded}, 'F': {Phase: v1alpha1.RunFailed}, 'C': {Phase: v1alpha1.RunCancelled},
	'N': {Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonNotDone}, 'U': {Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonUnanswered},
}

// play runs a batch of four items to its end. fates has a letter for each run in the order of their creation:
// it Succeeds, Fails, is Cancelled, Deleted, Not done or Unanswered. Each uses 10 tokens, changes 2 files and
// has 1 call unanswered. It returns ITEM.TRY for each.
func play(spec, outcomes string) (created string, end v1alpha1.AgentBatchStatus, state runstatus.State) {
	b := &v1alpha1.AgentBatch{Status: v1alpha1.AgentBatchStatus{Total: 4}}
	Expect(yaml.UnmarshalStrict([]byte(spec), &b.Spec)).To(Succeed())
	runs := map[types.UID]*v1alpha1.AgentRun{}
	for reconciliation := 0; !state.Phase.Final() && reconciliation < 20; reconciliation++ {
		t, err := newTracker(b)
		Expect(err).To(Succeed())
		t.recordRuns(runs)
		t.plan(t.shareParallelism(runs, 0))
		Expect(len(t.Runs)).To(BeNumerically("<=", b.Spec.Parallelism))
		for i := range t.Runs {
			entry, fate := &t.Runs[i], outcomes[len(strings.Fields(created))]
			entry.UID = types.UID(fmt.Sprintf("%d.%d", entry.Item, entry.Try))
			created += " " + string(entry.UID)
			if ending, exists := endings[fate]; exists {
				runs[entry.UID] = &v1alpha1.AgentRun{
					Spec:   v1alpha1.AgentRunSpec{Cancel: fate == 'C'},
					Status: v1alpha1.AgentRunStatus{Usage: v1alpha1.Usage{InputTokens: 10, Unanswered: 1}, Changes: &v1alpha1.Changes{Files: 2}},
				}
				runstatus.Set(runs[entry.UID], ending, time.Now())
			}
		}
		state = t.summarize()
	}
	return strings.TrimSpace(created), b.Status, state
}

var _ = DescribeTable("A batch", func(spec, outcomes, runs, reason, failed string, tokens int) {
	created, end, state := play(spec, outcomes)
	Expect([]any{created, state.Reason, end.FailedItems, int(end.Usage.InputTokens)}).To(HaveExactElements(runs, reason, failed, tokens))
},
	Entry("runs each item once", "{parallelism: 3}", "SSSS", "0.1 1.1 2.1 3.1", v1alpha1.ReasonCompleted, "", 40),
	Entry("retries nothing unasked", "{parallelism: 2}", "SFDS", "0.1 1.1 2.1 3.1", v1alpha1.ReasonItemsFailed, "1-2", 30),
	Entry("retries as often as asked, but not what a person cancelled", "{parallelism: 1, retries: 1}", "FSDFCS", "0.1 0.2 1.1 1.2 2.1 3.1", v1alpha1.ReasonItemsFailed, "1-2", 50),
	Entry("does not retry what was not done", "{parallelism: 1, retries: 2}", "NUFSS", "0.1 1.1 2.1 2.2 3.1", v1alpha1.ReasonItemsFailed, "0-1", 50),
	Entry("stops after too many failures", "{parallelism: 1, maxFailed: 1}", "FSF", "0.1 1.1 2.1", v1alpha1.ReasonTooManyFailed, "0,2", 30),
	Entry("stops at its budget, also before a retry", "{parallelism: 1, retries: 3, limits: {tokens: 20}}", "SF", "0.1 1.1", v1alpha1.ReasonTokenLimit, "1", 20),
	Entry("starts nothing while suspended", "{parallelism: 1, suspend: true}", "", "", v1alpha1.ReasonSuspended, "", 0),
	Entry("starts nothing once cancelled", "{parallelism: 1, cancel: true}", "", "", v1alpha1.ReasonCancelled, "", 0),
)

var _ = DescribeTable("A batch that stops says how many items were not run", func(outcomes, ending string) {
	_, _, state := play("{parallelism: 1, maxFailed: 0}", outcomes)
	Expect(state.Message).To(MatchRegexp(ending + ` \d calls did not run, as nobody answered.$`))
},
	Entry(nil, "SF", ". 2 items were not run."),
	Entry(nil, "SSF", ". 1 item was not run."),
	Entry(nil, "SSSF", "spec.maxFailed."),
)

var _ = DescribeTable("A batch totals the results of each item's last try", func(outcomes string, files, unanswered, notDone int, message string) {
	_, end, state := play("{parallelism: 1, retries: 1}", outcomes)
	Expect([]any{int(end.FilesChanged), int(end.Unanswered), int(end.NotDone), state.Message}).To(HaveExactElements(files, unanswered, notDone, message))
},
	Entry(nil, "FSSSS", 8, 4, 0, "All 4 items succeeded. 4 calls did not run, as nobody answered."),
	Entry(nil, "NUDDS", 6, 3, 2, "3 of 4 items failed; see status.failedItems. 2 items were not done. 3 calls did not run, as nobody answered."),
)
