package outputcmd

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// warnOfLostChanges prints the changes of a run that the copy does not include. Each message starts with prefix.
func (c *cpCommand) warnOfLostChanges(changes *v1alpha1.Changes, prefix string) {
	if changes == nil {
		return
	}
	from := cmp.Or(c.copy.From, ".")
	isRequested := func(name string) bool {
		return workspace.Within(path.Clean(name), from) || workspace.Within(from, path.Clean(name))
	}
	var ignored []string
	for _, missing := range changes.NotKept {
		name, why := text.Name(missing.Path), text.Line(missing.Message, terminal.MaxField)
		switch {
		case !isRequested(missing.Path):
		case missing.Reason == v1alpha1.NotKeptIgnored, missing.Reason == v1alpha1.NotKeptCache:
			ignored = append(ignored, name)
		case missing.Reason != v1alpha1.NotKeptInPatch:
			c.Notef("warning: %sthe run did not keep %s: %s\n", prefix, name, why)
		case from == ".":
			c.Notef("warning: %sthe patch lacks the change to %s: %s\n", prefix, name, why)
		}
	}
	if ignored != nil {
		c.Notef("%sNot kept, as caches or ignored: %s\n", prefix, strings.Join(ignored, ", "))
	}
	if more := int(changes.NotKeptCount) - len(changes.NotKept); more > 0 && from == "." {
		c.Notef("warning: %s%d more paths were not kept, or are not in the patch\n", prefix, more)
	}
	if deleted := slices.DeleteFunc(slices.Clone(changes.Deleted), func(name string) bool { return !isRequested(name) }); len(deleted) > 0 {
		if len(changes.Deleted) == v1alpha1.MaxListedChanges {
			deleted = append(deleted, "and perhaps more")
		}
		c.Notef("%sDeleted by the run: %s\n", prefix, text.Name(strings.Join(deleted, ", ")))
	}
}

// patchIsIncomplete reports whether a run made changes that a user would expect in its patch, and that are not there.
func patchIsIncomplete(changes *v1alpha1.Changes) bool {
	return changes != nil && slices.ContainsFunc(changes.NotKept, func(missing v1alpha1.NotKept) bool {
		return missing.Reason.Lost() || missing.Reason == v1alpha1.NotKeptInPatch ||
			missing.Reason == v1alpha1.NotKeptNotSelected || missing.Reason == v1alpha1.NotKeptNotCheckedOut
	})
}

// explainNoPatch says why a run that succeeded has no patch.
func explainNoPatch(changes *v1alpha1.Changes) string {
	if changes != nil && changes.Files == 0 && changes.NotKeptCount == 0 {
		return "The run changed nothing in its repository."
	}
	if changes != nil && changes.Files > 0 {
		return "The patch is empty: none of the files that the run changed belongs in it. Give a directory in place of --patch for those that it kept."
	}
	return "The patch is empty."
}
