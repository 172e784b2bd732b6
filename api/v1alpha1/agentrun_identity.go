package v1alpha1

// ModelIdentity is a ServiceAccount that a cloud trusts.
type ModelIdentity struct {
	// serviceAccountName names a ServiceAccount in this namespace.
	// +required
	ServiceAccountName string `json:"serviceAccountName"`
}
