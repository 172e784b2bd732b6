// Package batchresult says what has become of each item of a batch, where its outputs go, and how to
// run some of the items again. It does no I/O.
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

// The phases and reasons of items that have no run to take them from.
const (
	// PhaseNotRun is that of an item which its batch ended without.
	PhaseNotRun v1alpha1.RunPhase = "NotRun"
	// PhaseUnknown is that of an item whose run is gone, and is not counted yet.
	PhaseUnknown v1alpha1.RunPhase = "Unknown"

	ReasonRunDeleted = "RunDeleted"
	ReasonNotCreated = "NotCreated"
)

// Result is an item and its last try. A count is nil where it was lost with a deleted run.
type Result struct {
	Index   int32             `json:"index"`
	Name    string            `json:"name"`
	Phase   v1alpha1.RunPhase `json:"phase"`
	Reason  string            `json:"reason"`
	Message string            `json:"message"`
	Tries   *int64            `json:"tries"`
	// FilesChanged and Unanswered are those of the last try. The first is also nil until the run has stored its work.
	FilesChanged *int32 `json:"filesChanged"`
	Unanswered   *int32 `json:"unanswered"`
	// Tokens counts those of the last try, and TotalTokens those of all.
	Tokens      *int64 `json:"tokens"`
	TotalTokens *int64 `json:"totalTokens"`
	// Cost and TotalCost are the same in US dollars. They are also nil where a part is unknown.
	Cost      *string            `json:"cost"`
	TotalCost *string            `json:"totalCost"`
	RunName   string             `json:"run"`
	Directory string             `json:"directory"`
	Output    string             `json:"output"`
	Result    json.RawMessage    `json:"result"`
	Item      v1alpha1.BatchItem `json:"item"`

	// Run is that of the last try, if it exists.
	Run *v1alpha1.AgentRun `json:"-"`
}

// Of returns a result for each item. The runs are the batch's, and were listed after it was read.
func Of(b *v1alpha1.AgentBatch, items []v1alpha1.BatchItem, runs []*v1alpha1.AgentRun) ([]Result, error) {
	record, err := recordOf(b)
	if err != nil {
		return nil, err
	}
	tries := map[int64][]*v1alpha1.AgentRun{}
	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b *v1alpha1.AgentRun) int { return cmp.Compare(tryOf(a), tryOf(b)) }) {
		index := number(run, v1alpha1.ItemLabel)
		tries[index] = append(tries[index], run)
	}
	results := make([]Result, len(items))
	for i, directory := range directories(items) {
		results[i] = record.result(int32(i), tries[int64(i)])
		results[i].Index, results[i].Name, results[i].Item, results[i].Directory = int32(i), items[i]["name"], items[i], directory
	}
	return results, nil
}

// record is what a batch's status says of its items. It outlasts their runs.
type record struct {
	*v1alpha1.AgentBatch
	succeeded, failed batch.Indexes
	active            map[int32]v1alpha1.BatchRun
}

func recordOf(b *v1alpha1.AgentBatch) (record, error) {
	succeeded, succeededErr := batch.ParseIndexes(b.Status.SucceededItems)
	failed, failedErr := batch.ParseIndexes(b.Status.FailedItems)
	if err := errors.Join(succeededErr, failedErr); err != nil {
		return record{}, fmt.Errorf("reading the status of the batch %s: %w", b.Name, err)
	}
	r := record{b, succeeded, failed, map[int32]v1alpha1.BatchRun{}}
	for _, entry := range b.Status.Runs {
		r.active[entry.Item] = entry
	}
	return r, nil
}

func (r record) result(index int32, tries []*v1alpha1.AgentRun) Result {
	if r.succeeded[index] || r.failed[index] {
		return r.counted(r.succeeded[index], tries)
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
		return lastOf(tries)
	case listed && entry.UID != "":
		return Result{Phase: PhaseUnknown, Reason: ReasonRunDeleted, Message: "Its run was deleted, and the batch has not counted it yet.", Tries: &try}
	default:
		made := max(try-1, 0)
		return Result{
			Phase: v1alpha1.RunPending, Reason: ReasonNotCreated, Message: fmt.Sprintf("The run of try %d has not been created yet.", made+1),
			FilesChanged: new(int32(0)), Unanswered: new(int32(0)),
			Tries: &made, Tokens: new(int64(0)), TotalTokens: total(tries, made), Cost: new("0"), TotalCost: totalCost(tries, made),
		}
	}
}

// counted returns the result of an item that the batch is done with. An earlier try does not speak for it.
func (r record) counted(succeeded bool, tries []*v1alpha1.AgentRun) Result {
	// A retry that was created as the batch stopped never starts.
	tries = slices.DeleteFunc(tries, func(run *v1alpha1.AgentRun) bool { return !run.Status.Phase.Final() })
	if len(tries) == 0 || succeeded != (tries[len(tries)-1].Status.Phase == v1alpha1.RunSucceeded) {
		gone := Result{Phase: v1alpha1.RunFailed, Reason: ReasonRunDeleted, Message: "Its run was deleted; the phase is the batch's record."}
		if succeeded {
			gone.Phase = v1alpha1.RunSucceeded
		}
		return gone
	}
	result := lastOf(tries)
	if !succeeded && runstatus.Retriable(result.Run) && *result.Tries <= int64(r.Spec.Retries) {
		result.Message += " Any later try was deleted or never started."
	}
	return result
}

func lastOf(tries []*v1alpha1.AgentRun) Result {
	run := tries[len(tries)-1]
	state := runstatus.Of(run)
	result := Result{
		Phase: cmp.Or(state.Phase, v1alpha1.RunPending), Reason: state.Reason, Message: state.Message,
		Tries: new(tryOf(run)), Tokens: new(tokens(run)), TotalTokens: total(tries, tryOf(run)),
		Cost: money.OfRun(run.Status.Usage).Exact(), TotalCost: totalCost(tries, tryOf(run)),
		RunName: run.Name, Output: run.Status.Output, Run: run, Unanswered: new(run.Status.Usage.Unanswered),
	}
	if changes := run.Status.Changes; changes != nil {
		result.FilesChanged = new(changes.Files)
	}
	if run.Status.Result != nil {
		result.Result = run.Status.Result.Raw
	}
	return result
}

// total returns the tokens of an item's tries, if all that were made are still there.
func total(tries []*v1alpha1.AgentRun, made int64) *int64 {
	if int64(len(tries)) != made {
		return nil
	}
	var sum int64
	for _, run := range tries {
		sum += tokens(run)
	}
	return &sum
}

// totalCost is total for their cost.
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

func tryOf(run *v1alpha1.AgentRun) int64 { return number(run, v1alpha1.TryLabel) }

// number reads a label of a run. It is -1 if someone has removed or garbled it.
func number(run *v1alpha1.AgentRun, label string) int64 {
	n, err := strconv.ParseInt(run.Labels[label], 10, 32)
	if err != nil {
		return -1
	}
	return n
}
