package v1alpha1

// ModelHostsAnnotation lets runs use a ServiceAccount as a model's identity. It lists, with commas between
// them, the hosts that may be sent the cloud credentials of that ServiceAccount.
const ModelHostsAnnotation = "gatehouse.dev/model-hosts"

// ModelIdentity is a ServiceAccount that a cloud trusts. It has one of aws, google and azure.
type ModelIdentity struct {
	// serviceAccountName names a ServiceAccount in this namespace, which the run's pod then runs as. All
	// of a run's models must name the same one. The run waits until it exists, and its annotation
	// gatehouse.dev/model-hosts lists the host of baseURL.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ServiceAccountName string `json:"serviceAccountName"`

	// aws is for the provider bedrock.
	// +optional
	AWS *AWSIdentity `json:"aws,omitempty"`

	// google is for the provider vertex.
	// +optional
	Google *GoogleIdentity `json:"google,omitempty"`

	// azure is for the provider azure.
	// +optional
	Azure *AzureIdentity `json:"azure,omitempty"`
}

// AWSIdentity is an IAM role that trusts the ServiceAccount.
type AWSIdentity struct {
	// roleARN is the role to assume, such as arn:aws:iam::123456789012:role/agents.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	RoleARN string `json:"roleARN"`
}

// GoogleIdentity is a workload identity pool that trusts the cluster. It has either a gkeCluster or a
// workloadIdentityProvider.
type GoogleIdentity struct {
	// gkeCluster is this cluster, as projects/PROJECT_ID/locations/LOCATION/clusters/NAME. It selects the
	// pool that GKE keeps for the project.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	GKECluster string `json:"gkeCluster,omitempty"`

	// workloadIdentityProvider is a provider in a pool of your own, as
	// projects/PROJECT_NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	WorkloadIdentityProvider string `json:"workloadIdentityProvider,omitempty"`

	// serviceAccountEmail is an IAM service account to impersonate. Leave it unset if the Kubernetes
	// ServiceAccount has been granted the role itself.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ServiceAccountEmail string `json:"serviceAccountEmail,omitempty"`
}

// AzureIdentity is a managed identity or an application with a federated credential for the ServiceAccount.
type AzureIdentity struct {
	// tenantID is the ID of the Microsoft Entra tenant, a UUID.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=36
	TenantID string `json:"tenantID"`

	// clientID is the client ID of the managed identity or the application, a UUID.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=36
	ClientID string `json:"clientID"`
}

// ServiceAccountName returns the ServiceAccount that the run's pod runs as, or "" for the namespace's default.
func (s *AgentRunSpec) ServiceAccountName() string {
	for _, model := range s.Models() {
		if model.Identity != nil {
			return model.Identity.ServiceAccountName
		}
	}
	return ""
}
