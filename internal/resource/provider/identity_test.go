package provider_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

const (
	bedrock = `{name: "bedrock:m", baseURL: "https://bedrock-mantle.us-east-1.api.aws",
		identity: {serviceAccountName: a, aws: {roleARN: "arn:aws:iam::123456789012:role/team/agents"}}}`
	vertex = `{name: "vertex:m", baseURL: "https://aiplatform.googleapis.com/v1/projects/p/locations/global",
		identity: {serviceAccountName: a, google: {gkeCluster: projects/my-project/locations/us-east5-a/clusters/prod}}}`
	azure = `{name: "azure:m", baseURL: "https://r.openai.azure.com/openai/v1",
		identity: {serviceAccountName: a, azure: {tenantID: 11111111-1111-1111-1111-11111111111A, clientID: 22222222-2222-2222-2222-22222222222b}}}`
)

var _ = DescribeTable("A good identity is refused after a change", func(good, change, at, fix string) {
	var model v1alpha1.Model
	Expect(yaml.Unmarshal([]byte(good), &model)).To(Succeed())
	Expect(provider.CheckIdentity(model, nil)).To(BeEmpty())
	Expect(yaml.Unmarshal([]byte(change), &model)).To(Succeed())
	Expect(provider.CheckIdentity(model, nil)).To(ConsistOf(And(HaveField("Field", at), HaveField("Detail", ContainSubstring(fix)))))
},
	EntryDescription("%[2]s"),
	Entry(nil, bedrock, `name: "openai:m"`, "identity", "apiKeySecretRef"),
	Entry(nil, bedrock, `apiKeySecretRef: {name: a, key: b}`, "identity", "remove one"),
	Entry(nil, bedrock, `identity: {serviceAccountName: other/a}`, "identity.serviceAccountName", "in this namespace"),
	Entry(nil, bedrock, `identity: {aws: null}`, "identity.aws.roleARN", "give the ARN"),
	Entry(nil, bedrock, `identity: {aws: {roleARN: "arn:aws:iam::123456789012:user/a"}}`, "identity.aws.roleARN", "such as"),
	Entry(nil, bedrock, `identity: {azure: {}}`, "identity.azure", "takes identity.aws"),
	Entry(nil, bedrock, `baseURL: https://gateway.example.com`, "baseURL", "give a gateway its key"),
	Entry(nil, bedrock, `baseURL: https://bedrock-mantle.us-east-1.api.aws.example.com`, "baseURL", "Bedrock's own"),
	Entry(nil, bedrock, `baseURL: https://bedrock-runtime.s3-us-west-2.amazonaws.com`, "baseURL", "Bedrock's own"),
	Entry(nil, bedrock, `baseURL: https://vpce-1.vpce-svc-2.us-east-1.vpce.amazonaws.com`, "baseURL", "Bedrock's own"),
	Entry(nil, vertex, `identity: {google: null}`, "identity.google", "one of gkeCluster"),
	Entry(nil, vertex, `identity: {google: {workloadIdentityProvider: a}}`, "identity.google", "one of gkeCluster"),
	Entry(nil, vertex, `identity: {google: {gkeCluster: prod}}`, "identity.google.gkeCluster", "projects/PROJECT_ID"),
	Entry(nil, vertex, `identity: {google: {gkeCluster: "", workloadIdentityProvider: "https://kubernetes.default.svc"}}`,
		"identity.google.workloadIdentityProvider", "projects/PROJECT_NUMBER"),
	Entry(nil, vertex, `identity: {google: {serviceAccountEmail: ../a@p.iam.gserviceaccount.com}}`, "identity.google.serviceAccountEmail", "NAME@"),
	Entry(nil, azure, `identity: {azure: {tenantID: common}}`, "identity.azure.tenantID", "UUID"),
	Entry(nil, azure, `identity: {azure: {clientID: ""}}`, "identity.azure.clientID", "UUID"),
	Entry(nil, azure, `baseURL: http://r.openai.azure.com/openai/v1`, "baseURL", "use https://"),
	Entry(nil, azure, `baseURL: https://r.openaİ.azure.com/openai/v1`, "baseURL", "ASCII"),
)

var _ = DescribeTable("A ServiceAccount's list of hosts", func(hosts, address string, listed bool) {
	Expect(provider.ListsHost(hosts, address)).To(Equal(listed))
},
	Entry(nil, "a.example, B.example", "https://b.EXAMPLE:443/v1", true),
	Entry(nil, "a.example:8443", "https://a.example:8443", true),
	Entry(nil, "a.example", "https://a.example:8443", false),
	Entry(nil, "a.example", "http://a.example", false),
	Entry(nil, "a.example", "https://b.a.example", false),
	Entry(nil, "a.example", "https://a.example@b.example", false),
	Entry(nil, "i.example", "https://İ.example", false),
	Entry(nil, "*.example", "https://a.example", false),
	Entry(nil, "", "", false),
)

var _ = It("gives no audience of a run's own choosing, even to an identity that was never checked", func() {
	const own = "https://kubernetes.default.svc"
	for _, google := range []v1alpha1.GoogleIdentity{{GKECluster: own}, {WorkloadIdentityProvider: own}, {}} {
		Expect(provider.TokenAudience(&v1alpha1.ModelIdentity{Google: &google})).To(HavePrefix("https://iam.googleapis.com/"))
	}
})
