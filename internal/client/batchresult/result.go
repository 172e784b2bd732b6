// Package batchresult computes the outcome of each item of a batch, the directory for its outputs, and the batch that
// runs some items again. It does no I/O.
package batchresult

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// The phases and reasons of items that have no run.
const (
	// PhaseNotRun means that the batch ended before the item started.
	PhaseNotRun v1alpha1.RunPhase = "NotRun"
	// PhaseUnknown means that the item's run was deleted before the batch recorded its outcome.
	PhaseUnknown v1alpha1.RunPhase = "Unknown"

	ReasonRunDeleted = "RunDeleted"
	ReasonNotCreated = "NotCreated"
)

// Result describes an item and its last try. A count is nil if it was lost with a deleted run.
type Result struct {
	Index   int32             `json:"index"`
	Name    string            `json:"name"`
	Phase   v1alpha1.RunPhase `json:"phase"`
	Reason  string            `json:"reason"`
	Message string            `json:"message"`
	Tries   *int64            `json:"tries"`
	// FilesChanged and Unanswered are from the last try. FilesChanged is nil until the run has stored its work.
	FilesChanged *int32 `json:"filesChanged"`
	Unanswered   *int32 `json:"unanswered"`
	// Tokens is for the last try, and TotalTokens for all tries.
	Tokens      *int64 `json:"tokens"`
	TotalTokens *int64 `json:"totalTokens"`
	// Cost is for the last try and TotalCost for all, in US dollars. Each is nil if any part of it is unknown.
	Cost      *string            `json:"cost"`
	TotalCost *string            `json:"totalCost"`
	RunName   string             `json:"run"`
	Directory string             `json:"directory"`
	Output    string             `json:"output"`
	Result    json.RawMessage    `json:"result"`
	Item      v1alpha1.BatchItem `json:"item"`
	// PullRequest is that of the latest try that has a URL, or else the last try's.
	PullRequest *v1alpha1.PullRequestStatus `json:"pullRequest,omitempty"`

	// Run is the run of the last try, or nil.
	Run *v1alpha1.AgentRun `json:"-"`
}

// Of returns a result for each item. runs must be the batch's runs, listed after b was read.
func Of(b *v1alpha1.AgentBatch, items []v1alpha1.BatchItem, runs []*v1alpha1.AgentRun) ([]Result, error) {
	status, err := parseStatus(b)
	if err != nil {
		return nil, err
	}
	tries := map[int64][]*v1alpha1.AgentRun{}
	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b *v1alpha1.AgentRun) int { return cmp.Compare(tryOf(a), tryOf(b)) }) {
		index := intLabel(run, v1alpha1.ItemLabel)
		tries[index] = append(tries[index], run)
	}
	results := make([]Result, len(items))
	for i, directory := range directories(items) {
		results[i] = status.result(int32(i), tries[int64(i)])
		results[i].Index, results[i].Name, results[i].Item, results[i].Directory = int32(i), items[i]["name"], items[i], directory
	}
	return results, nil
}

// batchStatus is a batch with its record of the items parsed. The record outlives the items' runs.
type batchStatus struct {
	*v1alpha1.AgentBatch
	succeeded, failed batch.Indexes
	active            map[int32]v1alpha1.BatchRun
}

func parseStatus(b *v1alpha1.AgentBatch) (batchStatus, error) {
	succeeded, succeededErr := batch.ParseIndexes(b.Status.SucceededItems)
	failed, failedErr := batch.ParseIndexes(b.Status.FailedItems)
	if err := errors.Join(succeededErr, failedErr); err != nil {
		return batchStatus{}, fmt.Errorf("reading the status of the batch %s: %w", b.Name, err)
	}
	r := batchStatus{b, succeeded, failed, map[int32]v1alpha1.BatchRun{}}
	for _, entry := range b.Status.Runs {
		r.active[entry.Item] = entry
	}
	return r, nil
}

func (r batchStatus) result(index int32, tries []*v1alpha1.AgentRun) Result {
	if r.succeeded[index] || r.failed[index] {
		return r.finishedResult(r.succeeded[index], tries)
	}
	entry, listed := r.active[index]
	switch try := int64(entry.Try); {
	case r.Status.Phase.Final():
		return Result{
			Phase: PhaseNotRun, Reason: runstatus.FromConditions(r.Status.Phase, r.Status.Conditions).Reason, Message: "The batch ended before this item started.",
			FilesChanged: new(int32(0)), Unanswered: new(int32(0)),
			Tries: new(int64(0)), Tokens: new(int64(0)), TotalTokens: new(int64(0)), Cost: new("0"), TotalCost: new("0"),
		}
	case len(tries) > 0 && tryOf(tries[len(tries)-1]) >= try:
		return lastTry(tries)
	case listed && entry.UID != "":
		return Result{Phase: PhaseUnknown, Reason: ReasonRunDeleted, Message: "Its run was deleted, and the batch has not counted it yet.", Tries: &try}
	default:
		made := max(try-1, 0)
		return Result{
			Phase: v1alpha1.RunPending, Reason: ReasonNotCreated, Message: fmt.Sprintf("The run of try %d has not been created yet.", made+1),
			FilesChanged: new(int32(0)), Unanswered: new(int32(0)),
			Tries: &made, Tokens: new(int64(0)), TotalTokens: totalTokens(tries, made), Cost: new("0"), TotalCost: totalCost(tries, made),
		}
	}
}

// finishedResult returns the result of an item that the batch has recorded as succeeded or failed. If the run of the
// last try was deleted, an earlier try is not used in its place.
func (r batchStatus) finishedResult(succeeded bool, tries []*v1alpha1.AgentRun) Result {
	// Ignore a retry that was created just as the batch stopped. It never starts.
	tries = slices.DeleteFunc(tries, func(run *v1alpha1.AgentRun) bool { return !run.Status.Phase.Final() })
	if len(tries) == 0 || succeeded != (tries[len(tries)-1].Status.Phase == v1alpha1.RunSucceeded) {
		gone := Result{Phase: v1alpha1.RunFailed, Reason: ReasonRunDeleted, Message: "Its run was deleted; the phase is the batch's record."}
		if succeeded {
			gone.Phase = v1alpha1.RunSucceeded
		}
		return gone
	}
	result := lastTry(tries)
	if !succeeded && runstatus.Retriable(result.Run) && *result.Tries <= int64(r.Spec.Retries) {
		result.Message += " Any later try was deleted or never started."
	}
	return result
}

func lastTry(tries []*v1alpha1.AgentRun) Result {
	run := tries[len(tries)-1]
	state := runstatus.Of(run)
	result := Result{
		Phase: cmp.Or(state.Phase, v1alpha1.RunPending), Reason: state.Reason, Message: state.Message,
		Tries: new(tryOf(run)), Tokens: new(tokens(run)), TotalTokens: totalTokens(tries, tryOf(run)),
		Cost: money.OfRun(run.Status.Usage).Exact(), TotalCost: totalCost(tries, tryOf(run)),
		RunName: run.Name, Output: run.Status.Output, Run: run, Unanswered: new(run.Status.Usage.Unanswered),
	}
	if changes := run.Status.Changes; changes != nil {
		result.FilesChanged = new(changes.Files)
	}
	result.PullRequest = run.Status.PullRequest
	for _, try := range slices.Backward(tries) {
		if pr := try.Status.PullRequest; pr != nil && pr.URL != "" {
			result.PullRequest = pr
			break
		}
	}
	if run.Status.Result != nil {
		result.Result = run.Status.Result.Raw
	}
	return result
}

// totalTokens sums the tokens of an item's tries. It returns nil if the run of any try is gone.
func totalTokens(tries []*v1alpha1.AgentRun, made int64) *int64 {
	if int64(len(tries)) != made {
		return nil
	}
	var sum int64
	for _, run := range tries {
		sum += tokens(run)
	}
	return &sum
}

// totalCost sums the cost of an item's tries. It returns nil if the run of any try is gone.
func totalCost(tries []*v1alpha1.AgentRun, made int64) *string {
	if int64(len(tries)) != made {
		return nil
	}
	var sum money.Total
	for _, run := range tries {
		sum = sum.Add(money.OfRun(run.Status.Usage))
	}
	return sum.Exact()
}

func tokens(run *v1alpha1.AgentRun) int64 {
	return run.Status.Usage.InputTokens + run.Status.Usage.OutputTokens
}

func tryOf(run *v1alpha1.AgentRun) int64 { return intLabel(run, v1alpha1.TryLabel) }

// intLabel parses a run's label. It returns -1 if the label is missing or malformed.
func intLabel(run *v1alpha1.AgentRun, label string) int64 {
	n, err := strconv.ParseInt(run.Labels[label], 10, 32)
	if err != nil {
		return -1
	}
	return n
}
