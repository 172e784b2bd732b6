package workdir

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxNamed bounds the volumes that a warning names.
const maxNamed = 5

// writableVolumes returns the paths of the volumes that are not readOnly.
func (w *Workdir) writableVolumes() (paths []string) {
	if w.Session.Spec.Workspace == nil {
		return nil
	}
	for _, volume := range w.Session.Spec.Workspace.Volumes {
		if !volume.ReadOnly {
			paths = append(paths, volume.Path)
		}
	}
	return paths
}

// reportUnwritable warns of the volumes that tools cannot write to. The run goes on, as it may need only to read them.
func (w *Workdir) reportUnwritable(ctx context.Context, owners map[string]string) error {
	if len(owners) == 0 {
		return nil
	}
	w.unwritable = slices.Sorted(maps.Keys(owners))
	volumes := text.List(w.unwritable, maxNamed, func(path string) string { return fmt.Sprintf("%.100q (%s)", path, owners[path]) })
	return w.Session.Progress.Warn(ctx, v1alpha1.ReasonVolumeNotWritable,
		"Tools may not write to the volume at %s. Set pod.supplementalGroups to a group that may, or toolbox.runAsUser to its owner. "+
			"pod.fsGroup works too, but changes the group and mode of all its files. If the run only reads it, set readOnly.", volumes)
}

// UnwritableNote returns what the model is told of the volumes that it cannot write to, or "".
func (w *Workdir) UnwritableNote() string {
	if len(w.unwritable) == 0 {
		return ""
	}
	return fmt.Sprintf("You have no permission to write in these volumes of the workspace, and approval does not change that: %s. "+
		"If the task needs it, say so in your answer.", strings.Join(w.unwritable, ", "))
}
