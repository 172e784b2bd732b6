package loop

import (
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxNamed bounds the paths or commands that a message names.
const maxNamed = 5

// reviewUnanswered returns how a run ends, given the calls that nobody answered. A model may report success
// regardless, so a run with such calls succeeds only if its files show that the work was done.
func (l *Loop) reviewUnanswered(end *session.Ending, changes outputs.Changes) *session.Ending {
	count := l.Session.Usage.Total().Unanswered
	if end.Phase != v1alpha1.RunSucceeded || count == 0 {
		return end
	}
	calls := fmt.Sprintf("%d calls", count)
	if count == 1 {
		calls = "1 call"
	}
	undone := l.describeUndone(changes)
	if undone == "" {
		return session.NewEnding(end.Phase, end.Reason, fmt.Sprintf("%s %s did not run, as nobody answered.", end.Message, calls))
	}
	remedy := "decide its Approvals in time, or raise the policy's approvals.timeout"
	if l.Session.Spec.IsUnattended() {
		remedy = "set unattended: false so that a person is asked"
	}
	return session.Failure(v1alpha1.ReasonUnanswered, "The model gave an answer, but the run %s, and %s did not run, as nobody answered. "+
		"For a new run, let the policy allow or block such calls, or %s.", undone, calls, remedy)
}

// describeUndone returns the evidence that a run with unanswered calls has not done its work, or "".
// It also looks at what the file tools wrote, as changes does not cover volumes.
func (l *Loop) describeUndone(changes outputs.Changes) string {
	s := l.conversation.State()
	hasVolumes := l.Session.Spec.Workspace != nil && len(l.Session.Spec.Workspace.Volumes) > 0
	if changes.Count == 0 && (!hasVolumes || len(s.Written) == 0) {
		return "changed no file"
	}
	written := slices.Concat(changes.Paths, s.Written)
	changed := func(name string) bool { return slices.Contains(written, name) }
	if len(s.UnansweredWrites) > 0 && !slices.ContainsFunc(s.UnansweredWrites, changed) {
		return "did not write " + text.List(s.UnansweredWrites, maxNamed, func(name string) string { return fmt.Sprintf("%.60q", name) })
	}
	if missed := l.missedEdits(s, changes); len(missed) > 0 {
		return "did not make the edit of " + text.List(missed, maxNamed, func(e edit) string { return fmt.Sprintf("%.60q", e.source) })
	}
	return ""
}

// missedEdits returns the edits of unanswered commands that the run has not made in another way. A command's text
// does not show every file that it changes, so any change to an existing file counts as the edit. A new file, such as
// a report, counts only if the command names it.
func (l *Loop) missedEdits(s conversation.State, changes outputs.Changes) (missed []edit) {
	onVolume := func(name string) bool {
		return slices.ContainsFunc(l.Workdir.VolumePaths(), func(dir string) bool { return workspace.Within(name, dir) })
	}
	if changes.Edited || slices.ContainsFunc(s.Written, onVolume) {
		return nil
	}
	changed := slices.Concat(changes.Paths, s.Written)
	for _, command := range s.UnansweredCommands {
		edits := editsIn(command)
		createdByItsPatch := func(name string) bool { return strings.Contains(command, "\n+++ b/"+name+"\n") }
		if slices.ContainsFunc(edits, func(e edit) bool { return e.madeBy(changed) }) || slices.ContainsFunc(changed, createdByItsPatch) {
			continue
		}
		missed = append(missed, edits...)
	}
	return missed
}
