package podspec

import (
	"path"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/podlayout"
	"gatehouse.dev/gatehouse/internal/protocol"
)

const (
	socketVolume      = "socket"
	credentialsVolume = "credentials"
	stateVolume       = "state"
	workspaceVolume   = "workspace"
	scratchVolume     = "scratch"
)

const tokenSeconds int64 = 3600

func volumes(run *v1alpha1.AgentRun) []corev1.Volume {
	all := []corev1.Volume{credentials(run)}
	for _, name := range []string{socketVolume, stateVolume, workspaceVolume, scratchVolume} {
		all = append(all, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	return all
}

// credentials holds all that only the agent may read. The kubelet keeps each file current.
func credentials(run *v1alpha1.AgentRun) corev1.Volume {
	sources := []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Path: path.Base(podlayout.TokenFile), Audience: protocol.Audience, ExpirationSeconds: new(tokenSeconds),
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
			Path:     path.Base(podlayout.CAFile),
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + CABundleAnnotation + "']"},
		}}}},
	}
	if ref := run.Spec.Model.APIKeySecretRef; ref != nil {
		sources = append(sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name},
			Items:                []corev1.KeyToPath{{Key: ref.Key, Path: path.Base(podlayout.APIKeyFile)}},
			// A volume that cannot be mounted shows only in Events; the container's variable shows in status.
			Optional: new(true),
		}})
	}
	return corev1.Volume{Name: credentialsVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}
}
