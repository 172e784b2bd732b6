package podspec

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

const persistentVolume = "persistent"

// persistedVolumes become subdirectories of a run's claim. Each container mounts only its own subdirectories, so tools
// cannot reach the journal.
var persistedVolumes = []string{
	workspaceVolume, scratchVolume, tmpVolume, gitVolume, stateVolume, harnessPrefix + workspaceVolume, harnessPrefix + scratchVolume,
}

// Claim returns the claim of a run that has persistence.
func Claim(run *v1alpha1.AgentRun) *corev1.PersistentVolumeClaim {
	settings := run.Spec.Persistence.WithDefaults()
	return &corev1.PersistentVolumeClaim{ObjectMeta: owned.Meta(run, "data"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		StorageClassName: settings.StorageClassName,
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *settings.Size}},
	}}
}

// persist moves the persistedVolumes onto a claim.
func persist(spec *corev1.PodSpec, claim string) {
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: persistentVolume, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}})
	for _, container := range spec.Containers {
		for i, mount := range container.VolumeMounts {
			if slices.Contains(persistedVolumes, mount.Name) {
				container.VolumeMounts[i].Name, container.VolumeMounts[i].SubPath = persistentVolume, path.Join(mount.Name, mount.SubPath)
			}
		}
	}
}
