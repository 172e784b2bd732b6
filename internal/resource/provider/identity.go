package provider

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

var (
	roleARN      = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/[!-~]+$`)
	gkeCluster   = regexp.MustCompile(`^projects/([a-z][a-z0-9-]+)/locations/[a-z0-9-]+/clusters/[a-z0-9-]+$`)
	poolProvider = regexp.MustCompile(`^projects/\d+/locations/global/workloadIdentityPools/[a-z0-9-]+/providers/[a-z0-9-]+$`)
	accountEmail = regexp.MustCompile(`^[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com$`)
	uuidForm     = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// identityFields maps each provider that accepts a workload identity to its field in v1alpha1.ModelIdentity.
var identityFields = map[string]string{"bedrock": "aws", "vertex": "google", "azure": "azure"}

// CheckIdentity returns the errors in a model's workload identity, if it has one. at is the path of the model.
func CheckIdentity(model v1alpha1.Model, at *field.Path) field.ErrorList {
	id := model.Identity
	p, _, err := Parse(model.Name)
	if id == nil || err != nil {
		return nil // the caller reports an invalid model name
	}
	var c strict.Checker
	idPath := at.Child("identity")
	cloud, supported := identityFields[p.Name]
	if !supported {
		c.Problem(idPath, "is only for the providers azure, bedrock and vertex; remove it, and give %s its key in apiKeySecretRef", p.Name)
		return c.Errors
	}
	if model.APIKeySecretRef != nil {
		c.Problem(idPath, "takes the place of apiKeySecretRef; remove one of them")
	}
	if len(validation.IsDNS1123Subdomain(id.ServiceAccountName)) > 0 {
		c.Problem(idPath.Child("serviceAccountName"), `must be the name of a ServiceAccount in this namespace: lower-case letters, digits, "-" and "."`)
	}
	given := cloudFieldsSet(id)
	for _, other := range given {
		if other != cloud {
			c.Problem(idPath.Child(other), "is not for the provider %s, which takes identity.%s; remove it", p.Name, cloud)
		}
	}
	if !slices.Contains(given, cloud) {
		id = &v1alpha1.ModelIdentity{AWS: &v1alpha1.AWSIdentity{}, Google: &v1alpha1.GoogleIdentity{}, Azure: &v1alpha1.AzureIdentity{}}
	}
	switch cloud {
	case "aws":
		checkPattern(&c, idPath.Child("aws", "roleARN"), id.AWS.RoleARN, roleARN, "the ARN of an IAM role, such as arn:aws:iam::123456789012:role/agents")
	case "google":
		checkGoogle(&c, idPath.Child("google"), id.Google)
	case "azure":
		checkPattern(&c, idPath.Child("azure", "tenantID"), id.Azure.TenantID, uuidForm, "the tenant's ID, a UUID")
		checkPattern(&c, idPath.Child("azure", "clientID"), id.Azure.ClientID, uuidForm, "the client ID of a managed identity or an application, a UUID")
	}
	if _, err := p.Endpoint(model.BaseURL); err == nil {
		checkIdentityURL(&c, at.Child("baseURL"), model.BaseURL, cloud)
	}
	return c.Errors
}

// cloudFieldsSet returns which of the fields aws, google and azure are set.
func cloudFieldsSet(id *v1alpha1.ModelIdentity) (names []string) {
	if id.AWS != nil {
		names = append(names, "aws")
	}
	if id.Google != nil {
		names = append(names, "google")
	}
	if id.Azure != nil {
		names = append(names, "azure")
	}
	return names
}

func checkGoogle(c *strict.Checker, at *field.Path, id *v1alpha1.GoogleIdentity) {
	switch {
	case (id.GKECluster == "") == (id.WorkloadIdentityProvider == ""):
		c.Problem(at, "must have one of gkeCluster, for GKE's own pool, and workloadIdentityProvider, for a pool of yours")
	case id.GKECluster != "":
		checkPattern(c, at.Child("gkeCluster"), id.GKECluster, gkeCluster, "projects/PROJECT_ID/locations/LOCATION/clusters/NAME")
	default:
		checkPattern(c, at.Child("workloadIdentityProvider"), id.WorkloadIdentityProvider, poolProvider,
			"projects/PROJECT_NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER")
	}
	if id.ServiceAccountEmail != "" {
		checkPattern(c, at.Child("serviceAccountEmail"), id.ServiceAccountEmail, accountEmail, "NAME@PROJECT_ID.iam.gserviceaccount.com")
	}
}

func checkIdentityURL(c *strict.Checker, at *field.Path, baseURL, cloud string) {
	host := CredentialHost(baseURL)
	_, _, isBedrock := BedrockScope(host)
	switch {
	case !strings.HasPrefix(strings.ToLower(baseURL), "https://"):
		c.Problem(at, "would send the identity's credentials unencrypted; use https://")
	case host == "":
		c.Problem(at, "must name its host in ASCII letters, digits, dots and hyphens")
	case cloud == "aws" && !isBedrock:
		c.Problem(at, "is not Bedrock's own, and AWS accepts a signature only for that; write https://bedrock-mantle.REGION.api.aws, "+
			"https://bedrock-runtime.REGION.amazonaws.com or a VPC endpoint of either, or give a gateway its key in apiKeySecretRef")
	}
}

func checkPattern(c *strict.Checker, at *field.Path, value string, pattern *regexp.Regexp, want string) {
	switch {
	case value == "":
		c.Required(at, "give "+want)
	case !pattern.MatchString(value):
		c.Invalid(at, value, "must be "+want)
	}
}

// TokenAudience returns the audience of the ServiceAccount token that an identity's cloud accepts. Every audience has a
// fixed part that names the cloud, so a run cannot get a token that the API server or the gateway would accept.
func TokenAudience(id *v1alpha1.ModelIdentity) string {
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
