// Package batchrerun prepares the batch that runs some items of an ended batch again. It chooses the items, takes
// corrections from their file, and says what the user should know. It creates nothing.
package batchrerun

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
)

// Options say which items run again, and how to speak to the user. The functions are required.
type Options struct {
	Failed, Unstarted bool
	// Picked has the names or indexes of items that run whatever their outcome.
	Picked []string
	// Original keeps the items' values, even if their file has changed.
	Original bool
	// LocalFile returns a file of the user's from which the items take their values, and its name. It then updates the
	// origin. An empty name means that there is no such file; an error comes with a name.
	LocalFile func(*Origin) (data []byte, name string, err error)

	// Note receives each thing that the user should know. A warning starts with "warning: ".
	Note func(string)
	// AdviseUnstarted and AdviseOriginal say how the user sets Unstarted and Original.
	AdviseUnstarted, AdviseOriginal string
}

func (o Options) notef(format string, args ...any) { o.Note(fmt.Sprintf(format, args...)) }

// Plan is a new batch and its items. If there is nothing to run, Batch is nil and a note has said why.
type Plan struct {
	Batch *v1alpha1.AgentBatch
	// Items have their indexes and phases in the old batch, and their values in the new one.
	Items []batchresult.Result
}

// Prepare plans the rerun of a batch that has ended.
func Prepare(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch, o Options) (Plan, error) {
	items, err := kube.Items(ctx, b)
	if err != nil {
		return Plan{}, err
	}
	branches, b, items := batchresult.SplitBranches(b, items)
	chosen, err := o.choose(b, items)
	if err != nil {
		return Plan{}, err
	}
	if len(chosen) == 0 {
		o.notef("The batch %s has no %s items, so nothing was created.", b.Name, o.kinds())
		return Plan{}, nil
	}
	from := originOf(b)
	if chosen, err = o.correct(ctx, kube, b, &from, items, chosen); err != nil {
		return Plan{}, err
	}
	if len(chosen) == 0 {
		o.notef("No chosen item is still in the file, so nothing was created.")
		return Plan{}, nil
	}
	o.warnOfNamedTemplate(b)
	rerun := batchresult.Rerun(b, chosen)
	branches.Keep(rerun, chosen)
	from.Record(rerun)
	return Plan{rerun, chosen}, nil
}

func (o Options) kinds() string {
	switch {
	case o.Failed && o.Unstarted:
		return "failed or unstarted"
	case o.Unstarted:
		return "unstarted"
	}
	return "failed"
}

// choose selects the items to run again. It uses only the batch's status, so deleted runs do not affect the choice.
func (o Options) choose(b *v1alpha1.AgentBatch, items []v1alpha1.BatchItem) (chosen []batchresult.Result, err error) {
	results, err := batchresult.Of(b, items, nil)
	if err != nil {
		return nil, err
	}
	picked := map[int32]bool{}
	for _, word := range o.Picked {
		result, err := batchresult.Find(results, word)
		if err != nil {
			return nil, err
		}
		picked[result.Index] = true
	}
	wanted, unstarted := map[v1alpha1.RunPhase]bool{v1alpha1.RunFailed: o.Failed, batchresult.PhaseNotRun: o.Unstarted}, 0
	for _, result := range results {
		if picked[result.Index] || wanted[result.Phase] {
			chosen = append(chosen, result)
		} else if result.Phase == batchresult.PhaseNotRun {
			unstarted++
		}
	}
	if unstarted > 0 && o.Failed {
		o.notef("warning: items that never started are left out: %d; %s", unstarted, o.AdviseUnstarted)
	}
	if v1alpha1.Restored(b) {
		o.notef("warning: the batch is a copy, as from a backup; its original may have run more of the items")
	}
	return chosen, nil
}

// warnOfNamedTemplate says how the rerun of a batch that names a template can differ from that batch.
func (o Options) warnOfNamedTemplate(b *v1alpha1.AgentBatch) {
	if b.Spec.TemplateRef == nil {
		return
	}
	o.notef("The new batch takes the template %s as it is now.", b.Spec.TemplateRef.Name)
	used := b.RunTemplate()
	if pr := used.Spec.PullRequest(); pr != nil && pr.Branch == "" {
		o.notef("warning: the template names no branch, so an item that already has a pull request opens another")
	}
}
