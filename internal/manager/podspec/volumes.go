package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const (
	socketVolume      = "socket"
	egressVolume      = "egress"
	injectVolume      = "inject"
	tmpVolume         = "tmp"
	credentialsVolume = "credentials"
	stateVolume       = "state"
	workspaceVolume   = "workspace"
	gitVolume         = "git"
	scratchVolume     = "scratch"

	// harnessPrefix comes before the name of each volume that the harness's container has in place of the tools'.
	harnessPrefix = HarnessContainer + "-"
)

// addEmptyDirs adds one for each volume that the pod's containers mount and the pod does not have.
func addEmptyDirs(spec *corev1.PodSpec) {
	for _, container := range spec.Containers {
		for _, mount := range container.VolumeMounts {
			if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
			}
		}
	}
}
