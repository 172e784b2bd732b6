package identityspec

import "gatehouse.dev/gatehouse/api/v1alpha1"

// Audience returns the audience of the token that an identity's cloud accepts. Each has a fixed part that
// names the cloud, so a run cannot ask for a token that the API server or the gateway would accept.
func Audience(id *v1alpha1.ModelIdentity) string {
	switch {
	case id.AWS != nil:
		return "sts.amazonaws.com"
	case id.Google == nil:
		return "api://AzureADTokenExchange"
	}
	if cluster := gkeCluster.FindStringSubmatch(id.Google.GKECluster); cluster != nil {
		return cluster[1] + ".svc.id.goog"
	}
	return "https://iam.googleapis.com/" + id.Google.WorkloadIdentityProvider
}
