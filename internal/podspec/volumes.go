package podspec

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/podlayout"
	"gatehouse.dev/gatehouse/internal/protocol"
)

const (
	socketVolume      = "socket"
	egressVolume      = "egress"
	injectVolume      = "inject"
	tmpVolume         = "tmp"
	credentialsVolume = "credentials"
	stateVolume       = "state"
	workspaceVolume   = "workspace"
	scratchVolume     = "scratch"
)

const tokenSeconds int64 = 3600

// emptyDirs returns one for each volume that the pod's containers mount, but the credentials.
func emptyDirs(spec *corev1.PodSpec) (volumes []corev1.Volume) {
	names := map[string]bool{}
	for _, container := range spec.Containers {
		for _, mount := range container.VolumeMounts {
			names[mount.Name] = true
		}
	}
	delete(names, credentialsVolume)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	return volumes
}

// credentials holds all that only the agent may read. The kubelet keeps each file current.
func (c Config) credentials(run *v1alpha1.AgentRun, attempt Attempt) corev1.Volume {
	sources := []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Path: credentialPath(podlayout.TokenFile), Audience: protocol.Audience, ExpirationSeconds: new(tokenSeconds),
		}},
		annotationAt(podlayout.CAFile, CABundleAnnotation),
	}
	if c.Outbound.CABundle != "" {
		sources = append(sources, annotationAt(podlayout.TrustFile, trustAnnotation))
	}
	if ref := run.Spec.Model.APIKeySecretRef; ref != nil {
		sources = append(sources, secretAt(podlayout.APIKeyFile, *ref))
	}
	for _, ref := range attempt.Credentials {
		sources = append(sources, secretAt(path.Join(podlayout.HostCredentialsDir, podlayout.HostCredentialName(ref.Name, ref.Key)), ref))
	}
	return corev1.Volume{Name: credentialsVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}
}

func annotationAt(file, annotation string) corev1.VolumeProjection {
	return corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
		Path: credentialPath(file), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotation + "']"},
	}}}}
}

// secretAt is optional, since a volume that cannot be mounted says why only in Events. What needs the
// file reports that it is missing.
func secretAt(file string, ref v1alpha1.SecretKeyReference) corev1.VolumeProjection {
	return corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name},
		Items:                []corev1.KeyToPath{{Key: ref.Key, Path: credentialPath(file)}},
		Optional:             new(true),
	}}
}

func credentialPath(file string) string {
	return strings.TrimPrefix(file, podlayout.CredentialsDir+"/")
}
