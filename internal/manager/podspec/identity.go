package podspec

import (
	"path"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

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
