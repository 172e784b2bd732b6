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

// ledger is a batch's status while it is brought up to date.
type ledger struct {
	spec *v1alpha1.AgentBatchSpec
	*v1alpha1.AgentBatchStatus
	succeeded, failed batch.Indexes
}

func openLedger(b *v1alpha1.AgentBatch) (l ledger, err error) {
	l = ledger{spec: &b.Spec, AgentBatchStatus: &b.Status}
	if l.succeeded, err = batch.ParseIndexes(l.SucceededItems); err == nil {
		l.failed, err = batch.ParseIndexes(l.FailedItems)
	}
	return l, err
}

// account takes in what has become of the listed runs. One that is not among runs has been deleted.
func (l ledger) account(runs map[types.UID]*v1alpha1.AgentRun) {
	var active []v1alpha1.BatchRun
	l.AwaitingApproval = 0
	for _, entry := range l.Runs {
		run := runs[entry.UID]
		if run != nil {
			l.count(&entry, usageOf(run.Status.Usage))
		} else if entry.UID != "" {
			l.Usage.Spending = money.OfBatch(l.Usage).AtLeast().Spending()
		}
		switch {
		case entry.UID == "":
			active = append(active, entry)
		case run != nil && !run.Status.Phase.Final():
			if active = append(active, entry); run.Status.PendingApproval != "" {
				l.AwaitingApproval++
			}
		case run != nil && run.Status.Phase == v1alpha1.RunSucceeded:
			l.succeeded[entry.Item] = true
			l.countLastTry(run)
		case entry.Try <= l.spec.Retries && (run == nil || runstatus.Retriable(run)):
			active = append(active, v1alpha1.BatchRun{Item: entry.Item, Try: entry.Try + 1})
		default:
			l.failed[entry.Item] = true
			l.countLastTry(run)
		}
	}
	l.Runs = active
}

// countLastTry adds what came of an item to the totals. run is nil if it was deleted unseen.
func (l ledger) countLastTry(run *v1alpha1.AgentRun) {
	if run == nil {
		return
	}
	l.Unanswered += int64(run.Status.Usage.Unanswered)
	if changes := run.Status.Changes; changes != nil {
		l.FilesChanged += int64(changes.Files)
	}
	if runstatus.NotDone(run) {
		l.NotDone++
	}
}

func usageOf(used v1alpha1.Usage) v1alpha1.BatchUsage {
	return v1alpha1.BatchUsage{
		InputTokens: used.InputTokens, CachedInputTokens: used.CachedInputTokens, CacheWriteInputTokens: used.CacheWriteInputTokens,
		OutputTokens: used.OutputTokens, Spending: money.OfRun(used).Spending(),
	}
}

// count adds what a run has used since it was last counted. An older view of the run takes nothing back.
func (l ledger) count(entry *v1alpha1.BatchRun, used v1alpha1.BatchUsage) {
	counted := money.OfBatch(entry.Usage)
	gained := money.OfBatch(used).Since(counted)
	l.Usage.Spending, entry.Usage.Spending = money.OfBatch(l.Usage).Add(gained).Spending(), counted.Add(gained).Spending()

	raise := func(sum, counted *int64, used int64) {
		if used > *counted {
			*sum, *counted = *sum+used-*counted, used
		}
	}
	raise(&l.Usage.InputTokens, &entry.Usage.InputTokens, used.InputTokens)
	raise(&l.Usage.CachedInputTokens, &entry.Usage.CachedInputTokens, used.CachedInputTokens)
	raise(&l.Usage.CacheWriteInputTokens, &entry.Usage.CacheWriteInputTokens, used.CacheWriteInputTokens)
	raise(&l.Usage.OutputTokens, &entry.Usage.OutputTokens, used.OutputTokens)
}

// halt is why a batch starts no more runs.
type halt struct {
	runstatus.State
	// cancels says that the runs under way are to be cancelled too.
	cancels bool
}

func (l ledger) halted() *halt {
	spent, cost := money.OfBatch(l.Usage), l.spec.Limits.Cost
	switch tokens, budget := l.Usage.InputTokens+l.Usage.OutputTokens, l.spec.Limits.Tokens; {
	case l.spec.Cancel:
		return &halt{runstatus.State{Phase: v1alpha1.RunCancelled, Reason: v1alpha1.ReasonCancelled, Message: "The batch was cancelled."}, true}
	case budget > 0 && tokens >= budget:
		return &halt{failure(v1alpha1.ReasonTokenLimit, "The batch used up its %d spec.limits.tokens.", budget), true}
	case cost != "" && spent.Known.GreaterThanOrEqual(money.Limit(cost)):
		return &halt{failure(v1alpha1.ReasonCostLimit, "The batch used up its %s of spec.limits.cost.", money.Format(money.Limit(cost))), true}
	case cost != "" && spent.Unpriced > 0:
		return &halt{failure(v1alpha1.ReasonCostUnknown, "The batch cannot be held to spec.limits.cost, as the cost of a turn is unknown; "+
			"create a new batch with a whole price for each model, and a server that reports its usage."), true}
	case l.spec.MaxFailed != nil && len(l.failed) > int(*l.spec.MaxFailed):
		return &halt{failure(v1alpha1.ReasonTooManyFailed, "More items failed than the %d of spec.maxFailed.", *l.spec.MaxFailed), false}
	}
	return nil
}

// plan lists the runs that are to be created, with no UID yet.
func (l ledger) plan() {
	if l.halted() != nil {
		l.Runs = slices.DeleteFunc(l.Runs, func(entry v1alpha1.BatchRun) bool {
			if entry.UID == "" && entry.Try > 1 {
				l.failed[entry.Item] = true
			}
			return entry.UID == ""
		})
		return
	}
	active := batch.Indexes{}
	for _, entry := range l.Runs {
		active[entry.Item] = true
	}
	room := int(cmp.Or(l.spec.Parallelism, v1alpha1.DefaultParallelism))
	for item := int32(0); item < l.Total && len(l.Runs) < room && !l.spec.Suspend; item++ {
		if !active[item] && !l.succeeded[item] && !l.failed[item] {
			l.Runs = append(l.Runs, v1alpha1.BatchRun{Item: item, Try: 1})
		}
	}
}

// close writes the counts, and returns the state that they come to.
func (l ledger) close() runstatus.State {
	// A first try that could not be created is planned afresh, under the spec as it is then.
	l.Runs = slices.DeleteFunc(l.Runs, func(entry v1alpha1.BatchRun) bool { return entry.UID == "" && (entry.Try == 1 || l.failed[entry.Item]) })
	l.Active, l.Succeeded, l.Failed = int32(len(l.Runs)), int32(len(l.succeeded)), int32(len(l.failed))
	l.SucceededItems, l.FailedItems = l.succeeded.String(), l.failed.String()
	switch stop := l.halted(); {
	case l.Succeeded == l.Total:
		return runstatus.State{Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonCompleted, Message: counted(l.Total, "There were no items.", "The one item succeeded.", "All %d items succeeded.") + l.shortfall()}
	case stop != nil && l.Active == 0:
		stop.Message += counted(l.Total-l.Succeeded-l.Failed, "", " 1 item was not run.", " %d items were not run.") + l.shortfall()
		return stop.State
	case stop != nil:
		return runstatus.State{Phase: v1alpha1.RunRunning, Reason: v1alpha1.ReasonCancelling, Message: stop.Message + " It ends when its last runs have."}
	case l.Succeeded+l.Failed == l.Total:
		return failure(v1alpha1.ReasonItemsFailed, "%d of %d items failed; see status.failedItems.%s", l.Failed, l.Total, l.shortfall())
	case l.spec.Suspend:
		return runstatus.State{Phase: v1alpha1.RunSuspended, Reason: v1alpha1.ReasonSuspended, Message: "The batch is suspended."}
	default:
		return runstatus.State{Phase: v1alpha1.RunRunning, Reason: v1alpha1.ReasonWorking, Message: "The runs are under way."}
	}
}

// shortfall returns the sentences, if any, on what was left undone.
func (l ledger) shortfall() string {
	return counted(l.NotDone, "", " 1 item was not done.", " %d items were not done.") +
		counted(l.Unanswered, "", " 1 call did not run, as nobody answered.", " %d calls did not run, as nobody answered.")
}

// counted returns the words for none, for one, or for n.
func counted[N int32 | int64](n N, none, one, many string) string {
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
