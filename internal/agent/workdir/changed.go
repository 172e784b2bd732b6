package workdir

import (
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/text"
)

func listPaths(paths []string) string {
	return text.List(paths, v1alpha1.MaxListedChanges, func(name string) string { return fmt.Sprintf("%.200q", name) })
}

// describeChanges tells a follow-up's model what has happened since its last turn. It quotes no commit, as anyone who can
// push may have written that.
func describeChanges(earlier *earlierRun, begun *journal.Entry, done restored) []string {
	notes := []string{"This is a new run, in a new workspace. Processes, temporary files, environments, caches and approvals are gone, and the tools and the policy may differ."}
	for _, end := range earlier.Status.Conditions {
		if end.Type == v1alpha1.ConditionSucceeded && earlier.Status.Phase != v1alpha1.RunSucceeded {
			notes = append(notes, fmt.Sprintf("The last run ended as %s (%s): %q.", earlier.Status.Phase, end.Reason, text.Line(end.Message, 600)))
		}
	}
	if pull := begun.Continued; pull != nil {
		notes = append(notes, fmt.Sprintf("The workspace is the pull request's branch %q, with your published changes committed.", pull.Branch))
		if pull.Commit != begun.Commit {
			notes = append(notes, fmt.Sprintf("People have changed that branch: it was at %.12s, and is now at %.12s. Keep their work, and read a file again before you edit it.",
				pull.Commit, begun.Commit))
		}
	}
	if done.patched {
		notes = append(notes, "Your changes that were not published are in the workspace, and are not committed.")
	}
	if len(done.given) > 0 {
		notes = append(notes, "These files were given with this message: "+listPaths(done.given)+".")
	}
	if earlier.cutTexts && !earlier.noFiles {
		notes = append(notes, "Parts of the conversation so far were cut to fit its store.")
	}
	return notes
}

// describeMissing tells people and the model which of the earlier run's work the workspace lacks.
func describeMissing(earlier *earlierRun, done restored) (notes []string) {
	switch outputs := earlier.Status.Outputs; {
	case earlier.noFiles:
		notes = append(notes, "The last run's files were lost with its pod, except what it had published.")
	case outputs.IsSnapshot():
		notes = append(notes, "The files are from a snapshot that was made before the last run ended, so its latest changes may be missing.")
	}
	if len(done.conflicts) > 0 {
		notes = append(notes, "The last run's changes to these files conflict with later commits, and were not applied: "+listPaths(done.conflicts)+".")
	}
	if earlier.hasUnmerged {
		notes = append(notes, "Branches and stashes that were not checked out are not restored.")
	}
	changes := earlier.Status.Changes
	if changes == nil {
		return notes
	}
	if earlier.deleted == nil && len(changes.Deleted) == v1alpha1.MaxListedChanges {
		notes = append(notes, fmt.Sprintf("Only the first %d deleted files are known, so others may be back.", v1alpha1.MaxListedChanges))
	}
	var lost []string
	for _, m := range changes.NotKept {
		switch {
		case m.Reason == v1alpha1.NotKeptHidden, m.Reason == v1alpha1.NotKeptCache:
		case m.Reason == v1alpha1.NotKeptInPatch && !done.moved:
		default:
			lost = append(lost, m.Path)
		}
	}
	if len(lost) > 0 {
		notes = append(notes, "The last run's changes to these paths were not kept: "+listPaths(lost)+".")
	}
	if unnamed := int(changes.NotKeptCount) - len(changes.NotKept); len(lost) > 0 && unnamed > 0 {
		notes = append(notes, fmt.Sprintf("%d more paths were not kept.", unnamed))
	}
	return notes
}
