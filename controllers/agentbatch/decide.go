package agentbatch

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// tracker updates a batch's status from the state of its runs.
type tracker struct {
	spec *v1alpha1.AgentBatchSpec
	*v1alpha1.AgentBatchStatus
	succeeded, failed batch.Indexes
}

func newTracker(b *v1alpha1.AgentBatch) (t tracker, err error) {
	t = tracker{spec: &b.Spec, AgentBatchStatus: &b.Status}
	if b.Status.Template != nil {
		// The limits on waiting runs depend on the template.
		t.spec = new(b.Spec)
		t.spec.Template = b.RunTemplate()
	}
	if t.succeeded, err = batch.ParseIndexes(t.SucceededItems); err != nil {
		return t, err
	}
	t.failed, err = batch.ParseIndexes(t.FailedItems)
	return t, err
}

// recordRuns counts the results of the runs in status.runs, and plans their retries. A listed run that is missing from
// runs has been deleted.
func (t tracker) recordRuns(runs map[types.UID]*v1alpha1.AgentRun) {
	var active []v1alpha1.BatchRun
	t.AwaitingApproval = 0
	for _, entry := range t.Runs {
		run := runs[entry.UID]
		if run != nil {
			t.addUsage(&entry, usageOf(run.Status.Usage))
		} else if entry.UID != "" {
			t.Usage.Spending = money.OfBatch(t.Usage).AtLeast().Spending()
		}
		switch {
		case entry.UID == "":
			active = append(active, entry)
		case run != nil && !run.Status.Phase.Final():
			active = append(active, entry)
			if run.Status.PendingApproval != "" {
				t.AwaitingApproval++
			}
		case run != nil && run.Status.Phase == v1alpha1.RunSucceeded:
			t.succeeded[entry.Item] = true
			t.countLastTry(run)
		case entry.Try <= t.spec.Retries && (run == nil || runstatus.Retriable(run)):
			active = append(active, v1alpha1.BatchRun{Item: entry.Item, Try: entry.Try + 1, Waiting: entry.Waiting})
		default:
			t.failed[entry.Item] = true
			t.countLastTry(run)
		}
	}
	t.Runs = active
}

// countLastTry adds the result of an item's last try to the totals. run is nil if the controller never saw how it
// ended.
func (t tracker) countLastTry(run *v1alpha1.AgentRun) {
	if run == nil {
		return
	}
	t.Unanswered += int64(run.Status.Usage.Unanswered)
	if changes := run.Status.Changes; changes != nil {
		t.FilesChanged += int64(changes.Files)
	}
	if runstatus.NotDone(run) {
		t.NotDone++
	}
}

func usageOf(used v1alpha1.Usage) v1alpha1.BatchUsage {
	return v1alpha1.BatchUsage{
		InputTokens: used.InputTokens, CachedInputTokens: used.CachedInputTokens, CacheWriteInputTokens: used.CacheWriteInputTokens,
		OutputTokens: used.OutputTokens, Spending: money.OfRun(used).Spending(),
	}
}

// addUsage adds what a run has used since it was last counted. A stale copy of the run never lowers the totals.
func (t tracker) addUsage(entry *v1alpha1.BatchRun, used v1alpha1.BatchUsage) {
	counted := money.OfBatch(entry.Usage)
	gained := money.OfBatch(used).Since(counted)
	t.Usage.Spending, entry.Usage.Spending = money.OfBatch(t.Usage).Add(gained).Spending(), counted.Add(gained).Spending()

	raise := func(sum, counted *int64, used int64) {
		if used > *counted {
			*sum, *counted = *sum+used-*counted, used
		}
	}
	raise(&t.Usage.InputTokens, &entry.Usage.InputTokens, used.InputTokens)
	raise(&t.Usage.CachedInputTokens, &entry.Usage.CachedInputTokens, used.CachedInputTokens)
	raise(&t.Usage.CacheWriteInputTokens, &entry.Usage.CacheWriteInputTokens, used.CacheWriteInputTokens)
	raise(&t.Usage.OutputTokens, &entry.Usage.OutputTokens, used.OutputTokens)
}

// stopReason is why a batch starts no more runs.
type stopReason struct {
	runstatus.State
	// cancelRuns is true if the active runs must be cancelled too.
	cancelRuns bool
}

func (t tracker) stopReason() *stopReason {
	spent, cost := money.OfBatch(t.Usage), t.spec.Limits.Cost
	switch tokens, budget := t.Usage.InputTokens+t.Usage.OutputTokens, t.spec.Limits.Tokens; {
	case t.spec.Cancel:
		return &stopReason{runstatus.State{Phase: v1alpha1.RunCancelled, Reason: v1alpha1.ReasonCancelled, Message: "The batch was cancelled."}, true}
	case budget > 0 && tokens >= budget:
		return &stopReason{failure(v1alpha1.ReasonTokenLimit, "The batch used up its %d spec.limits.tokens.", budget), true}
	case cost != "" && spent.Known.GreaterThanOrEqual(money.Limit(cost)):
		return &stopReason{failure(v1alpha1.ReasonCostLimit, "The batch used up its %s of spec.limits.cost.", money.Format(money.Limit(cost))), true}
	case cost != "" && spent.Unpriced > 0:
		return &stopReason{failure(v1alpha1.ReasonCostUnknown, "The batch cannot be held to spec.limits.cost, as the cost of a turn is unknown; "+
			"create a new batch with a whole price for each model, and a server that reports its usage."), true}
	case t.spec.MaxFailed != nil && len(t.failed) > int(*t.spec.MaxFailed):
		return &stopReason{failure(v1alpha1.ReasonTooManyFailed, "More items failed than the %d of spec.maxFailed.", *t.spec.MaxFailed), false}
	}
	return nil
}

// plan adds an entry without a UID to status.runs for each run that should be created now, up to room.
func (t tracker) plan(room int) {
	if t.stopReason() != nil {
		t.Runs = slices.DeleteFunc(t.Runs, func(entry v1alpha1.BatchRun) bool {
			if entry.UID == "" && entry.Try > 1 {
				t.failed[entry.Item] = true
			}
			return entry.UID == ""
		})
		return
	}
	active := batch.Indexes{}
	for _, entry := range t.Runs {
		active[entry.Item] = true
	}
	for item := int32(0); item < t.Total && room > 0 && !t.spec.Suspend; item++ {
		if !active[item] && !t.succeeded[item] && !t.failed[item] {
			t.Runs = append(t.Runs, v1alpha1.BatchRun{Item: item, Try: 1})
			room--
		}
	}
}

// summarize writes the counts to the status, and returns the batch's resulting state.
func (t tracker) summarize() runstatus.State {
	// Drop first tries that could not be created. The next reconcile plans them again, from the spec as it is then.
	t.Runs = slices.DeleteFunc(t.Runs, func(entry v1alpha1.BatchRun) bool { return entry.UID == "" && (entry.Try == 1 || t.failed[entry.Item]) })
	t.Active, t.Succeeded, t.Failed = int32(len(t.Runs)), int32(len(t.succeeded)), int32(len(t.failed))
	t.SucceededItems, t.FailedItems = t.succeeded.String(), t.failed.String()
	switch stop := t.stopReason(); {
	case t.Succeeded == t.Total:
		return runstatus.State{Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonCompleted, Message: pluralize(t.Total, "There were no items.", "The one item succeeded.", "All %d items succeeded.") + t.undoneWork()}
	case stop != nil && t.Active == 0:
		stop.Message += pluralize(t.Total-t.Succeeded-t.Failed, "", " 1 item was not run.", " %d items were not run.") + t.undoneWork()
		return stop.State
	case stop != nil:
		return runstatus.State{Phase: v1alpha1.RunRunning, Reason: v1alpha1.ReasonCancelling, Message: stop.Message + " It ends when its last runs have."}
	case t.Succeeded+t.Failed == t.Total:
		return failure(v1alpha1.ReasonItemsFailed, "%d of %d items failed; see status.failedItems.%s", t.Failed, t.Total, t.undoneWork())
	case t.spec.Suspend:
		return runstatus.State{Phase: v1alpha1.RunSuspended, Reason: v1alpha1.ReasonSuspended, Message: "The batch is suspended."}
	default:
		return runstatus.State{Phase: v1alpha1.RunRunning, Reason: v1alpha1.ReasonWorking, Message: cmp.Or(t.heldBack(), "The runs are under way.")}
	}
}

// undoneWork describes the items that were not done and the calls that nobody answered, or returns "".
func (t tracker) undoneWork() string {
	return pluralize(t.NotDone, "", " 1 item was not done.", " %d items were not done.") +
		pluralize(t.Unanswered, "", " 1 call did not run, as nobody answered.", " %d calls did not run, as nobody answered.")
}

// pluralize chooses the text that fits the count n.
func pluralize[N int32 | int64](n N, none, one, many string) string {
	switch n {
	case 0:
		return none
	case 1:
		return one
	}
	return fmt.Sprintf(many, n)
}

func failure(reason, format string, args ...any) runstatus.State {
	return runstatus.State{Phase: v1alpha1.RunFailed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func stuck(reason, format string, args ...any) runstatus.State {
	return runstatus.State{Phase: v1alpha1.RunPending, Reason: reason, Message: fmt.Sprintf(format, args...), Stuck: true}
}
