package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

const (
	preparerSuffix = "prepare"
	preparedDir    = "/claim"
)

// fsGroup returns the fsGroup of a run's pods, or nil. The kubelet changes the group and the modes of all
// of a pod's volumes for it, so a pod that mounts a user's volume has one only if the run asks.
func fsGroup(spec *v1alpha1.AgentRunSpec) *int64 {
	switch {
	case spec.Pod != nil && spec.Pod.FSGroup != nil:
		return new(*spec.Pod.FSGroup)
	case spec.Persistence != nil && (spec.Workspace == nil || len(spec.Workspace.Volumes) == 0):
		return new(defaultUser) // a new claim is root's
	}
	return nil
}

func setFSGroup(spec *corev1.PodSpec, group *int64) {
	if group != nil {
		spec.SecurityContext.FSGroup, spec.SecurityContext.FSGroupChangePolicy = group, new(corev1.FSGroupChangeOnRootMismatch)
	}
}

// NeedsPreparer reports whether a run has a claim of its own that its pods have no fsGroup for.
func NeedsPreparer(run *v1alpha1.AgentRun) bool {
	return run.Spec.Persistence != nil && fsGroup(&run.Spec) == nil
}

// PreparerName returns the name of a run's Preparer.
func PreparerName(run *v1alpha1.AgentRun) string { return owned.Name(run, preparerSuffix) }

// Preparer returns a pod that mounts only the run's own claim, so that the kubelet gives that claim and no
// other to the group of the run's pods. It succeeds if the claim can then be written.
func (c Config) Preparer(run *v1alpha1.AgentRun, sandbox Sandbox) *corev1.Pod {
	// The claim may be bound to where this pod runs, so it is placed as the run's pods are.
	pod := c.Build(run, Attempt{Sandbox: sandbox})
	pod.Name = PreparerName(run)
	spec := &pod.Spec
	setFSGroup(spec, new(defaultUser))

	// The scheduler heeds the user's claims, and the kubelet leaves alone those that no container mounts.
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
