package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// writableVolumes returns the paths of the volumes that are not readOnly.
func (a *agent) writableVolumes() (paths []string) {
	if a.spec.Workspace == nil {
		return nil
	}
	for _, volume := range a.spec.Workspace.Volumes {
		if !volume.ReadOnly {
			paths = append(paths, volume.Path)
		}
	}
	return paths
}

// reportUnwritable tells of the volumes that tools may not write to. The run goes on, as it may only read them.
func (a *agent) reportUnwritable(ctx context.Context, owners map[string]string) error {
	if len(owners) == 0 {
		return nil
	}
	a.unwritable = slices.Sorted(maps.Keys(owners))
	volumes := nameFirst(a.unwritable, func(path string) string { return fmt.Sprintf("%.100q (%s)", path, owners[path]) })
	return a.warn(ctx, v1alpha1.ReasonVolumeNotWritable,
		"Tools may not write to the volume at %s. Set pod.supplementalGroups to a group that may, or toolbox.runAsUser to its owner. "+
			"pod.fsGroup works too, but changes the group and mode of all its files. If the run only reads it, set readOnly.", volumes)
}

// unwritableNote returns what the model is told of those volumes, or "".
func (a *agent) unwritableNote() string {
	if len(a.unwritable) == 0 {
		return ""
	}
	return fmt.Sprintf("You have no permission to write in these volumes of the workspace, and approval does not change that: %s. "+
		"If the task needs it, say so in your answer.", strings.Join(a.unwritable, ", "))
}
