package notify

import (
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// pullRequest is what a notice says of a run's pull request.
type pullRequest struct {
	State string `json:"state"`
	URL   string `json:"url"`
}

// pullRequestOf returns nil if a run has no pull request.
func pullRequestOf(run *v1alpha1.AgentRun) *pullRequest {
	pr := run.Status.PullRequest
	if pr == nil || pr.URL == "" {
		return nil
	}
	return &pullRequest{State: escaped(string(pr.State)), URL: escaped(pr.URL)}
}

// publishedRun is the notice of a run that succeeded with a pull request.
type publishedRun struct {
	Namespace   string       `json:"namespace"`
	Run         string       `json:"run"`
	Batch       string       `json:"batch,omitempty"`
	Schedule    string       `json:"schedule,omitempty"`
	Requester   string       `json:"requester,omitempty"`
	PullRequest *pullRequest `json:"pullRequest"`
	Commands    commands     `json:"commands"`
}

func newPublishedRun(run *v1alpha1.AgentRun) publishedRun {
	origin := owned.Origin(run)
	return publishedRun{
		Namespace: run.Namespace, Run: run.Name, Batch: origin[v1alpha1.BatchLabel], Schedule: origin[v1alpha1.ScheduleLabel],
		Requester: escaped(run.Annotations[v1alpha1.CreatorAnnotation]), PullRequest: pullRequestOf(run),
		Commands: commands{Show: showCommand(run.Namespace, "agentrun", run.Name)},
	}
}

func (r publishedRun) slack() (string, []object) {
	return "A run in namespace " + r.Namespace + " ended in a pull request", slices.Concat(
		[]object{plain(r.digestLine())}, fact("Batch", r.Batch), fact("Schedule", r.Schedule), fact("Requested by", r.Requester),
		[]object{code("Read all of it", r.Commands.Show)})
}

func (r publishedRun) digestLine() string {
	return fmt.Sprintf("Run %s/%s: %s %s", r.Namespace, r.Run, r.PullRequest.State, r.PullRequest.URL)
}
