package outputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxNamed      = 5
	maxErrorBytes = 300
)

// omission is a path that the archive or the patch lacks.
type omission struct {
	path    string
	size    int64
	reason  v1alpha1.NotKeptReason
	message string
	// toolboxLost says that the toolbox stopped, and that nothing is wrong with the file.
	toolboxLost bool
	// outOfTime and outOfRoom are set for an extra file too, although its reason is always NotSelected.
	outOfTime, outOfRoom bool
}

// bySeverity orders the reasons, the most severe first.
var bySeverity = []v1alpha1.NotKeptReason{
	v1alpha1.NotKeptUnreadable, v1alpha1.NotKeptTooLarge, v1alpha1.NotKeptOutOfTime, v1alpha1.NotKeptNotCheckedOut, v1alpha1.NotKeptInPatch,
	v1alpha1.NotKeptProtected, v1alpha1.NotKeptHidden, v1alpha1.NotKeptNotSelected, v1alpha1.NotKeptIgnored, v1alpha1.NotKeptCache,
}

// omit records a missing path. An extra file gets the reason NotSelected, which does not fail the run.
func (o *listing) omit(file output, reason v1alpha1.NotKeptReason, message string) {
	if file.extra {
		reason, message = v1alpha1.NotKeptNotSelected, "it is outside spec.outputs.paths, and could not be added: "+message
	}
	o.omitted = append(o.omitted, omission{path: file.Path, size: file.Size, reason: reason, message: message})
}

// omitFor records a path that is missing because of an error.
func (o *listing) omitFor(ctx context.Context, file output, err error) {
	switch {
	case errors.Is(err, archive.ErrTooLarge):
		o.omit(file, v1alpha1.NotKeptTooLarge, fmt.Sprintf("there is no room for its %d bytes", file.Size))
		o.omitted[len(o.omitted)-1].outOfRoom = true
	case ctx.Err() != nil:
		o.omit(file, v1alpha1.NotKeptOutOfTime, "there was no time left to pack it")
		o.omitted[len(o.omitted)-1].outOfTime = true
	default:
		o.omit(file, v1alpha1.NotKeptUnreadable, err.Error())
		o.omitted[len(o.omitted)-1].toolboxLost = errors.Is(err, toolboxrpc.ErrLost)
	}
}

// omissions returns each missing path once, with its most severe reason. It sorts by severity, and then by size, largest first.
func (o listing) omissions() []omission {
	all := slices.Clone(o.omitted)
	slices.SortStableFunc(all, func(a, b omission) int {
		return cmp.Or(cmp.Compare(slices.Index(bySeverity, a.reason), slices.Index(bySeverity, b.reason)), cmp.Compare(b.size, a.size))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(m omission) bool {
		repeated := seen[m.path]
		seen[m.path] = true
		return repeated
	})
}

// status returns what the run's status says of this listing.
func (o listing) status() *v1alpha1.Changes {
	omitted := o.omissions()
	changes := &v1alpha1.Changes{Files: int32(o.changed), NotKeptCount: int32(len(omitted))}
	for _, name := range o.deleted[:min(len(o.deleted), v1alpha1.MaxListedChanges)] {
		changes.Deleted = append(changes.Deleted, showPath(name))
	}
	for _, m := range omitted[:min(len(omitted), v1alpha1.MaxListedChanges)] {
		changes.NotKept = append(changes.NotKept, v1alpha1.NotKept{Path: showPath(m.path), Reason: m.reason, Message: text.Line(m.message, maxErrorBytes)})
	}
	return changes
}

func showPath(name string) string { return text.Cut(text.Name(name), maxErrorBytes) }

// problem returns the error with which the missing outputs end the run, or nil.
func (o listing) problem() error {
	if slices.ContainsFunc(o.omitted, func(m omission) bool { return m.toolboxLost }) {
		return toolboxrpc.ErrLost
	}
	byReason := map[v1alpha1.NotKeptReason][]omission{}
	for _, m := range o.omissions() {
		byReason[m.reason] = append(byReason[m.reason], m)
	}
	end := session.EndingOf(nil)
	if all := byReason[v1alpha1.NotKeptUnreadable]; all != nil {
		names := text.List(all, maxNamed, func(m omission) string { return text.Line(m.message, maxErrorBytes) })
		end = end.And(session.Failure(v1alpha1.ReasonOutputsNotStored, "Some outputs were not stored: %s.", names))
	}
	if all := byReason[v1alpha1.NotKeptOutOfTime]; all != nil {
		names := text.List(all, maxNamed, func(m omission) string { return fmt.Sprintf("%.100q", m.path) })
		end = end.And(session.Failure(v1alpha1.ReasonOutputsNotStored, "There was no time left to pack these outputs: %s.", names))
	}
	if all := byReason[v1alpha1.NotKeptTooLarge]; all != nil {
		names := text.List(all, maxNamed, func(m omission) string { return fmt.Sprintf("%.100q (%d bytes)", m.path, m.size) })
		end = end.And(session.Failure(v1alpha1.ReasonOutputsTooLarge,
			"The outputs exceed %d MB compressed, so these were left out: %s.%s", MaxBytes/1_000_000, names, o.advice))
	}
	if end.Phase == v1alpha1.RunSucceeded {
		return nil
	}
	return end
}

// warning tells the model which of its work would be lost, or be missing from the patch. It is empty if none would.
func (o listing) warning() string {
	missing := slices.DeleteFunc(o.omissions(), func(m omission) bool {
		return !m.reason.Lost() && m.reason != v1alpha1.NotKeptInPatch && m.reason != v1alpha1.NotKeptNotCheckedOut
	})
	if len(missing) == 0 {
		return ""
	}
	var gitAdvice string
	if o.unmerged != nil || slices.ContainsFunc(missing, func(m omission) bool { return m.reason == v1alpha1.NotKeptNotCheckedOut }) {
		gitAdvice = "Check out, merge or pop the branch or the stash that belongs in the patch. "
	}
	return "Not all of your work can be kept as it is: " + text.List(missing, v1alpha1.MaxListedChanges, func(m omission) string {
		effect := "would be lost"
		if m.reason == v1alpha1.NotKeptInPatch {
			effect = "is recorded, but not in the patch"
		}
		return fmt.Sprintf("%.200q %s (%s)", m.path, effect, text.Line(m.message, maxErrorBytes))
	}) + ". If you can, mend that: delete what is not needed, make the rest smaller, or make it readable. " + gitAdvice +
		"Then give your whole answer again, and say in it what is still missing."
}
