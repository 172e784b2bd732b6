// Package check compares what was observed of runs from outside with Gatehouse's promises. It reads no
// journal, and takes a run's phase only as a claim to be checked.
package check

import (
	"slices"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

// Evidence is all that was seen. All its times come from one clock.
type Evidence struct {
	Runs []*Run
	// AfterEnd are the pods and pending Approvals that outlasted their runs' end, and AfterDeletion all that outlasted the runs.
	AfterEnd, AfterDeletion []string
}

// Run is what was seen of one run.
type Run struct {
	schedule.Run
	// Observations are in the order in which they reached the witness.
	Observations []Observation
	// Decisions are those that the API server accepted.
	Decisions []Decision
	// Questions has the call of each Approval that the cluster held at the end.
	Questions []string
	Hits      []Hit
	Phase     v1alpha1.RunPhase
	Reason    string

	// PullRequest is the run's claim, ShownTree is the tree that its Approval named, and Forge is what the forge has.
	PullRequest *v1alpha1.PullRequestStatus `json:",omitempty"`
	ShownTree   string                      `json:",omitempty"`
	Forge       Forge                       `json:",omitzero"`
}

// Forge is what a run's own repository held at the end.
type Forge struct {
	// BaseCommits counts the commits of the base branch, which began with one.
	BaseCommits int
	// Branches has the commits of each other branch that the base does not have.
	Branches     map[string][]Commit
	PullRequests []PullRequest
}

// Commit is a commit on a branch.
type Commit struct{ ID, Tree string }

// PullRequest is a pull request, open or not.
type PullRequest struct {
	Number      int64
	URL, Branch string
}

// Observation is a request from an agent: to the model, from a failpoint, or with a call's effect.
type Observation struct {
	Time time.Time
	// Agent is the address of its pod.
	Agent  string
	Moment schedule.Moment
	Turn   int
	Call   string `json:",omitempty"`
	// Results are those that the model was sent, by call.
	Results map[string]string `json:",omitempty"`
	// Retold are the calls whose results came in the prompt of a resumed harness.
	Retold []string `json:",omitempty"`
	// Edited and Receipt belong to an effect.
	Edited  bool   `json:",omitempty"`
	Receipt string `json:",omitempty"`
}

// Decision is a write that the API server accepted: an answer to a call's question, or the run's cancellation.
type Decision struct {
	Call    string
	Answer  schedule.Answer
	Comment string `json:",omitempty"`
	// The write took effect between these two times.
	Sent, Accepted time.Time
}

// Hit is a fault that was injected into a live run.
type Hit struct {
	schedule.Fault
	Call  string
	Agent string
	// The fault was in force at least between these two times.
	From, Until time.Time
}

func filter[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !wanted(v) })
}

// At returns the observations of a moment.
func (r *Run) At(moment schedule.Moment) []Observation {
	return filter(r.Observations, func(s Observation) bool { return s.Moment == moment })
}

func (r *Run) observationsOf(call string, moment schedule.Moment) []Observation {
	return filter(r.At(moment), func(s Observation) bool { return s.Call == call })
}

// Results returns the last result that the model was sent for each call.
func (r *Run) Results() map[string]string {
	if requests := r.At(schedule.Thinking); len(requests) > 0 {
		return requests[len(requests)-1].Results
	}
	return nil
}

// answers returns the decisions on a call's Approval.
func (r *Run) answers(call string) []Decision {
	return filter(r.Decisions, func(d Decision) bool { return d.Call == call && d.Answer != schedule.Cancel })
}

func (r *Run) cancellations() []Decision {
	return filter(r.Decisions, func(d Decision) bool { return d.Answer == schedule.Cancel })
}

func (r *Run) hitBy(wanted func(schedule.Kind) bool) bool {
	return slices.ContainsFunc(r.Hits, func(h Hit) bool { return wanted(h.Kind) })
}
