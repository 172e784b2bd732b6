package client

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// EachFinishedRun calls visit for each run of the client's namespace that has ended and matches a label selector. It holds
// only one page of whole runs at a time.
func (c *Client) EachFinishedRun(ctx context.Context, selector string, visit func(*v1alpha1.AgentRun) error) error {
	// The list is finished first, as the token for its next page expires within minutes, and visits may be slow.
	var finished []*v1alpha1.AgentRun
	if err := c.listFinished(ctx, selector, func(run *v1alpha1.AgentRun) { finished = append(finished, run) }); err != nil {
		return err
	}
	for _, run := range finished {
		if err := visit(run); err != nil {
			return err
		}
	}
	return nil
}

// RecentFinishedRuns returns the runs of the client's namespace that ended last, the latest first, up to a limit. It counts
// all that are wanted. Like EachFinishedRun, it keeps only the fields that are needed to read a run's calls.
func (c *Client) RecentFinishedRuns(ctx context.Context, limit int, isWanted func(*v1alpha1.AgentRun) bool) (recent []*v1alpha1.AgentRun, total int, err error) {
	err = c.listFinished(ctx, "", func(run *v1alpha1.AgentRun) {
		if !isWanted(run) {
			return
		}
		total++
		at := sort.Search(len(recent), func(i int) bool { return endOf(recent[i]).Before(endOf(run)) })
		recent = slices.Insert(recent, at, run)
		recent = recent[:min(len(recent), limit)]
	})
	return recent, total, err
}

func endOf(run *v1alpha1.AgentRun) time.Time {
	return cmp.Or(run.Status.CompletionTime, &metav1.Time{}).Time
}

func (c *Client) listFinished(ctx context.Context, selector string, add func(*v1alpha1.AgentRun)) error {
	for options := (metav1.ListOptions{LabelSelector: selector, Limit: runsPerPage}); ; {
		var page v1alpha1.AgentRunList
		if err := c.query(selection{resource: agentRuns, namespace: c.Namespace}, options).Do(ctx).Into(&page); err != nil {
			return access{"list", agentRuns, c.Namespace}.explain(err)
		}
		for _, run := range page.Items {
			if spec, status := run.Spec, run.Status; status.Phase.Final() {
				add(&v1alpha1.AgentRun{
					ObjectMeta: metav1.ObjectMeta{Name: run.Name, Namespace: run.Namespace, UID: run.UID},
					Spec:       v1alpha1.AgentRunSpec{PolicyRef: spec.PolicyRef, Unattended: spec.Unattended, Deps: spec.Deps, Outputs: spec.Outputs},
					Status: v1alpha1.AgentRunStatus{
						Phase: status.Phase, StartTime: status.StartTime, CompletionTime: status.CompletionTime,
						Outputs: status.Outputs, RecoveredJournal: status.RecoveredJournal,
					},
				})
			}
		}
		options.Continue = page.Continue
		if page.Continue == "" {
			return nil
		}
	}
}
