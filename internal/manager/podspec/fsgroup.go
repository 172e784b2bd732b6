package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

const (
	preparerSuffix = "prepare"
	preparedDir    = "/claim"
)

// fsGroup returns the fsGroup of a run's pods, or nil. The kubelet applies an fsGroup to all of a pod's volumes, so a
// pod that mounts a user's volume gets one only if the run sets it.
func fsGroup(spec *v1alpha1.AgentRunSpec, podGroup int64) *int64 {
	switch {
	case spec.Pod != nil && spec.Pod.FSGroup != nil:
		return new(*spec.Pod.FSGroup)
	case spec.Persistence != nil && (spec.Workspace == nil || len(spec.Workspace.Volumes) == 0):
		return &podGroup // a new claim is root's
	}
	return nil
}

func setFSGroup(spec *corev1.PodSpec, group *int64) {
	if group != nil {
		spec.SecurityContext.FSGroup, spec.SecurityContext.FSGroupChangePolicy = group, new(corev1.FSGroupChangeOnRootMismatch)
	}
}

// NeedsPreparer reports whether a run has persistence, but its pods have no fsGroup to make the claim writable.
func NeedsPreparer(run *v1alpha1.AgentRun) bool {
	return run.Spec.Persistence != nil && fsGroup(&run.Spec, defaultID) == nil
}

// PreparerName returns the name of a run's Preparer.
func PreparerName(run *v1alpha1.AgentRun) string { return owned.Name(run, preparerSuffix) }

// Preparer returns a pod with an fsGroup that mounts only the run's own claim, so that the kubelet changes the group of
// that claim alone. The pod succeeds if the claim is then writable.
func (c Config) Preparer(run *v1alpha1.AgentRun, sandbox nodes.Sandbox) *corev1.Pod {
	// The claim may bind to this pod's node or zone, so schedule this pod like the run's pods.
	pod := c.Build(run, Attempt{Sandbox: sandbox})
	pod.Name = PreparerName(run)
	spec := &pod.Spec
	setFSGroup(spec, new(c.group()))

	// Keep the user's claims for scheduling. The kubelet does not change a volume that no container mounts.
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil })
	for _, volume := range spec.Volumes {
		volume.PersistentVolumeClaim.ReadOnly = volume.Name != persistentVolume
	}

	check := c.container(AgentContainer, "", c.AgentResources)
	check.Command = []string{"/bin/sh", "-c", "test -w " + preparedDir}
	check.VolumeMounts = []corev1.VolumeMount{{Name: persistentVolume, MountPath: preparedDir}}
	spec.InitContainers, spec.Containers = nil, []corev1.Container{check}
	return pod
}
