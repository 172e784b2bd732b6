package podspec

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

const tokenSeconds int64 = 3600

// credentials returns the volume of files that only the agent may read. The kubelet keeps the files up to date.
func (c Config) credentials(run *v1alpha1.AgentRun, attempt Attempt) corev1.Volume {
	sources := []corev1.VolumeProjection{tokenAt(podlayout.TokenFile, gatewayrpc.Audience), annotationAt(podlayout.CAFile, CABundleAnnotation)}
	keys := storeKeys(&run.Spec)
	// A cancelled run's pod only stores the outputs.
	if !run.Spec.Cancel {
		sources = append(sources, identityTokens(&run.Spec)...)
		keys = slices.Concat(modelKeys(&run.Spec), gitKeys(&run.Spec), forgeKeys(&run.Spec), keys, attempt.Credentials)
	}
	if c.Outbound.CABundle != "" {
		sources = append(sources, annotationAt(podlayout.TrustFile, trustAnnotation))
	}
	for _, ref := range unique(keys) {
		sources = append(sources, secretFile(ref))
	}
	return corev1.Volume{Name: credentialsVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}
}

// requireSecrets refers to the run's Secrets in the agent's environment, so that the kubelet waits for them and reports
// a missing one. The manager has no right to check them itself. A cancelled run waits for no Secret: without its
// store's keys, it falls back on ConfigMaps.
func requireSecrets(agent *corev1.Container, spec *v1alpha1.AgentRunSpec) {
	if spec.Cancel {
		return
	}
	for _, ref := range unique(modelKeys(spec)) {
		agent.Env = append(agent.Env, corev1.EnvVar{Name: podlayout.SecretEnv(ref.Name) + ref.Key, ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key},
		}})
	}
	var names []string
	for _, ref := range slices.Concat(gitKeys(spec), forgeKeys(spec), storeKeys(spec)) {
		names = append(names, ref.Name)
	}
	for _, name := range unique(names) {
		agent.EnvFrom = append(agent.EnvFrom, corev1.EnvFromSource{
			Prefix: podlayout.SecretEnv(name), SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
		})
	}
}

func modelKeys(spec *v1alpha1.AgentRunSpec) (refs []v1alpha1.SecretKeyReference) {
	for _, model := range spec.Models() {
		refs = append(refs, model.SecretKeys()...)
	}
	return refs
}

// gitKeys returns the keys that the Secret of a run's repository may have.
func gitKeys(spec *v1alpha1.AgentRunSpec) []v1alpha1.SecretKeyReference {
	git := spec.Git()
	if git == nil || git.SecretRef == nil {
		return nil
	}
	return keysOf(*git.SecretRef, v1alpha1.GitUsernameKey, v1alpha1.GitPasswordKey, v1alpha1.GitTokenKey, v1alpha1.GitBearerTokenKey, v1alpha1.AuthorityKey)
}

// forgeKeys returns the keys that the Secret of a run's pull request may have.
func forgeKeys(spec *v1alpha1.AgentRunSpec) []v1alpha1.SecretKeyReference {
	request := spec.PullRequest()
	if request == nil {
		return nil
	}
	return keysOf(request.SecretRef,
		v1alpha1.ForgeTokenKey, v1alpha1.GitHubAppIDKey, v1alpha1.GitHubInstallationIDKey, v1alpha1.GitHubPrivateKeyKey, v1alpha1.AuthorityKey)
}

// storeKeys returns the keys that the Secret of a run's S3 store may have.
func storeKeys(spec *v1alpha1.AgentRunSpec) []v1alpha1.SecretKeyReference {
	store := spec.S3()
	if store == nil {
		return nil
	}
	return keysOf(store.SecretRef, v1alpha1.S3AccessKeyIDKey, v1alpha1.S3SecretAccessKeyKey, v1alpha1.S3SessionTokenKey, v1alpha1.AuthorityKey)
}

func keysOf(secret v1alpha1.SecretReference, keys ...string) (refs []v1alpha1.SecretKeyReference) {
	for _, key := range keys {
		refs = append(refs, secret.Key(key))
	}
	return refs
}

func unique[T comparable](all []T) (kept []T) {
	for _, item := range all {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func tokenAt(file, audience string) corev1.VolumeProjection {
	return corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
		Path: credentialPath(file), Audience: audience, ExpirationSeconds: new(tokenSeconds),
	}}
}

func annotationAt(file, annotation string) corev1.VolumeProjection {
	return corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
		Path: credentialPath(file), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotation + "']"},
	}}}}
}

// secretFile projects one key of a Secret. The projection is optional, because a failed mount is reported only in
// Events. The code that needs the file reports that it is missing.
func secretFile(ref v1alpha1.SecretKeyReference) corev1.VolumeProjection {
	return corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name},
		Items:                []corev1.KeyToPath{{Key: ref.Key, Path: credentialPath(podlayout.SecretFile(ref.Name, ref.Key))}},
		Optional:             new(true),
	}}
}

func credentialPath(file string) string {
	return strings.TrimPrefix(file, podlayout.CredentialsDir+"/")
}

// identityTokens returns a token of the pod's ServiceAccount for each audience that the run's models need.
func identityTokens(spec *v1alpha1.AgentRunSpec) (tokens []corev1.VolumeProjection) {
	var audiences []string
	for _, model := range spec.Models() {
		if model.Identity != nil {
			audiences = append(audiences, provider.TokenAudience(model.Identity))
		}
	}
	for _, audience := range unique(audiences) {
		tokens = append(tokens, tokenAt(path.Join(podlayout.IdentityDir, podlayout.IdentityToken(audience)), audience))
	}
	return tokens
}
