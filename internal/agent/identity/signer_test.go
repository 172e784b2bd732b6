package identity_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

const (
	awsAudience   = "sts.amazonaws.com"
	azureAudience = "api://AzureADTokenExchange"
	gkeAudience   = "my-project.svc.id.goog"
)

func bedrock(host string) string {
	return `{name: "bedrock:m", baseURL: "https://` + host + `", identity: {serviceAccountName: models, aws: {roleARN: "` + role + `"}}}`
}

func vertex(google string) string {
	return `{name: "vertex:m", baseURL: "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
		identity: {serviceAccountName: models, google: {` + google + `}}}`
}

func azure(host string) string {
	return `{name: "azure:m", baseURL: "https://` + host + `/openai/v1",
		identity: {serviceAccountName: models, azure: {tenantID: ` + tenant + `, clientID: ` + clientID + `}}}`
}

// kindOf is the kind that the model's client gives a signer's error.
func kindOf(err error) model.Kind {
	if failure, classified := errors.AsType[*model.Error](err); classified {
		return failure.Kind
	}
	return model.Unavailable
}

func failAs(kind model.Kind, parts ...string) OmegaMatcher {
	all := []OmegaMatcher{HaveOccurred(), WithTransform(kindOf, Equal(kind))}
	for _, part := range parts {
		all = append(all, MatchError(ContainSubstring(part)))
	}
	return And(all...)
}

var _ = DescribeTable("A signed request is accepted, and only these servers are asked", func(spec, audience, signedInAs string, servers ...string) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "planted", "AWS_SECRET_ACCESS_KEY": "planted", "AWS_REGION": "planted", "AWS_EXECUTION_ENV": "planted",
		"AWS_ENDPOINT_URL": "https://planted.invalid", "AWS_ENDPOINT_URL_STS": "https://planted.invalid",
		"GOOGLE_APPLICATION_CREDENTIALS": "/planted", "AZURE_AUTHORITY_HOST": "https://planted.invalid", "MSAL_FORCE_REGION": "planted",
	} {
		GinkgoT().Setenv(name, value)
	}
	c := newClouds()
	c.project(audience)
	m := c.clientOf(spec)
	Expect(c.hosts).To(BeEmpty())

	Expect(m.ask()).To(Equal(signedInAs))
	Expect(c.hostsAsked()).To(Equal(append(servers, must(url.Parse(m.baseURL)).Host)))
	Expect(strings.ToLower(fmt.Sprint(c.headers))).NotTo(MatchRegexp("planted|sdk|x-client|x-goog"))
},
	Entry("Bedrock", bedrock("bedrock-mantle.us-east-1.api.aws"), awsAudience, role, "sts.us-east-1.amazonaws.com"),
	Entry("Bedrock in GovCloud", bedrock("bedrock-runtime-fips.us-gov-west-1.amazonaws.com"), awsAudience, role, "sts.us-gov-west-1.amazonaws.com"),
	Entry("Bedrock in a VPC", bedrock("vpce-0a1-b2c.bedrock-runtime.us-east-1.vpce.amazonaws.com"), awsAudience, role, "sts.us-east-1.amazonaws.com"),
	Entry("GKE's pool", vertex("gkeCluster: "+cluster), gkeAudience, subject, "sts.googleapis.com"),
	Entry("another pool", vertex("workloadIdentityProvider: "+poolProvider), "https://iam.googleapis.com/"+poolProvider, subject, "sts.googleapis.com"),
	Entry("an IAM service account", vertex("gkeCluster: "+cluster+", serviceAccountEmail: "+email), gkeAudience, email,
		"sts.googleapis.com", "iamcredentials.googleapis.com"),
	Entry("Azure OpenAI", azure("r.openai.azure.com"), azureAudience, "https://cognitiveservices.azure.com/.default", "login.microsoftonline.com"),
	Entry("Foundry", azure("r.services.ai.azure.com"), azureAudience, "https://ai.azure.com/.default", "login.microsoftonline.com"),
	Entry("Azure Government", azure("r.openai.azure.us"), azureAudience, "https://cognitiveservices.azure.us/.default", "login.microsoftonline.us"),
	Entry("a gateway to Azure", azure("gateway.example.com"), azureAudience, "https://cognitiveservices.azure.com/.default", "login.microsoftonline.com"),
)

var _ = DescribeTableSubtree("Signing in", func(spec, audience, refusal string) {
	var (
		c     *clouds
		m     client
		token string
	)
	BeforeEach(func() {
		c = newClouds()
		token, m = c.project(audience), c.clientOf(spec)
	})
	answerAll := func(status int, body string) {
		c.set(func() { c.instead = func(w http.ResponseWriter, _ *http.Request) { answer(w, status, body) } })
	}
	sign := func() error {
		_, err := m.Sign(post(m.baseURL), []byte(body))
		return err
	}

	It("happens once for many requests", func() {
		var requests sync.WaitGroup
		for range 5 {
			requests.Go(func() {
				defer GinkgoRecover()
				must(m.ask())
			})
		}
		requests.Wait()
		Expect(c.presented).To(HaveLen(1))
	})

	It("happens again before the credentials expire, with the kubelet's new token", func() {
		c.set(func() { c.lifetime = 4 * time.Minute })
		must(m.ask())
		rotated := c.project(audience)
		must(m.ask())
		Expect(c.presented).To(Equal([]string{token, rotated}))
	})

	It("names the secrets that a request carries, which the ServiceAccount's token is not among", func() {
		req := post(m.baseURL)
		Expect(m.Sign(req, []byte(body))).To(ContainElement(BeKeyOf(c.issued)))
		Expect(fmt.Sprint(req.Header)).NotTo(ContainSubstring(token))
	})

	It("may fail during an outage while the credentials are valid", func() {
		c.set(func() { c.lifetime = 4 * time.Minute })
		Expect(sign()).To(Succeed())
		answerAll(http.StatusServiceUnavailable, "away")
		Expect(sign()).To(Succeed())
	})

	It("must succeed once the credentials are about to expire", func() {
		c.set(func() { c.lifetime = 20 * time.Second })
		Expect(sign()).To(Succeed())
		answerAll(http.StatusServiceUnavailable, "away")
		Expect(sign()).To(failAs(model.Unavailable, "signing in at ", "HTTP 503: away"))
	})

	It("is refused with the cause and the fix, until the cloud trusts the subject", func() {
		c.set(func() { c.trusted = "system:serviceaccount:team:other" })
		Expect(sign()).To(failAs(model.KeyRefused, refusal, "subject "+subject, "audience "+audience))
		c.set(func() { c.trusted = subject })
		must(m.ask())
	})

	DescribeTable("shows no token that a server repeats", func(status int, format string) {
		answerAll(status, fmt.Sprintf(format, token))
		err := sign()
		Expect(err).To(HaveOccurred())
		Expect(err.Error()).NotTo(Or(ContainSubstring(token[:20]), ContainSubstring("issued-secret")))
	},
		Entry("whole", http.StatusBadRequest, `{"error": "invalid_grant", "error_description": "bad %s"}`),
		Entry("in part", http.StatusBadGateway, `bad %.60s`),
		Entry("in an answer that breaks off", http.StatusOK, `{"access_token": "issued-secret", "id_token": "%s`),
	)

	It("follows no redirect", func() {
		c.set(func() {
			c.instead = http.RedirectHandler("https://elsewhere.invalid/", http.StatusTemporaryRedirect).ServeHTTP
		})
		Expect(sign()).To(failAs(model.Unavailable, "HTTP 307"))
		Expect(c.hosts).To(HaveLen(1))
	})

	It("ends with the request", func(specCtx context.Context) {
		ctx, cancel := context.WithCancel(specCtx)
		cancel()
		_, err := m.Sign(post(m.baseURL).WithContext(ctx), nil)
		Expect(err).To(MatchError(ContainSubstring("canceled")))
	})

	It("says that the token is missing", func() {
		clear(c.tokens)
		Expect(sign()).To(failAs(model.Unavailable, "reading the ServiceAccount's token"))
	})

	It("is refused for a request to another host, or without TLS", func() {
		for _, address := range []string{"https://elsewhere.invalid/", strings.Replace(m.baseURL, "https", "http", 1)} {
			req := post(address)
			_, err := m.Sign(req, nil)
			Expect(err).To(failAs(model.BadRequest, "go only to"))
			Expect(req.Header).NotTo(HaveKey("Authorization"))
		}
	})
},
	Entry("to AWS", bedrock("bedrock-mantle.us-east-1.api.aws"), awsAudience, "AccessDenied: Not authorized"),
	Entry("to Google", vertex("gkeCluster: "+cluster), gkeAudience, "unauthorized_client: Rejected"),
	Entry("to Google, to impersonate", vertex("gkeCluster: "+cluster+", serviceAccountEmail: "+email), gkeAudience, "unauthorized_client: Rejected"),
	Entry("to Azure", azure("r.openai.azure.com"), azureAudience, "invalid_client: AADSTS700213"),
)

var _ = Describe("A refusal", func() {
	It("to impersonate names the role to grant, and not the federated token", func() {
		c := newClouds()
		c.project(gkeAudience)
		_, err := c.clientOf(vertex("gkeCluster: " + cluster + ", serviceAccountEmail: other-" + email)).ask()
		Expect(err).To(failAs(model.KeyRefused, "PERMISSION_DENIED: Denied to Bearer [token]", "roles/iam.workloadIdentityUser"))
	})

	It("comes out of the model's client with its fix whole, however much the server says", func(ctx context.Context) {
		const audience, nowhere = "https://iam.googleapis.com/" + poolProvider, "127.0.0.1:1"
		c := newClouds()
		c.project(audience)
		c.set(func() {
			c.instead = func(w http.ResponseWriter, _ *http.Request) {
				answer(w, http.StatusBadRequest, strings.Repeat("No. ", 1000))
			}
		})
		m := c.clientOf(strings.Replace(vertex("workloadIdentityProvider: "+poolProvider), "us-east5-aiplatform.googleapis.com", nowhere, 1))
		_, err := must(model.New(model.Config{Name: "vertex:m", BaseURL: m.baseURL, Signer: m})).
			Complete(ctx, model.Request{Messages: []model.Message{{Role: model.User, Text: "Hello."}}})
		Expect(err).To(failAs(model.KeyRefused, "No. No.", "subject "+subject+" with the audience "+audience))
	})

	It("that AWS gives when it is busy is retried", func() {
		c := newClouds()
		c.project(awsAudience)
		c.set(func() {
			c.instead = func(w http.ResponseWriter, _ *http.Request) {
				answer(w, http.StatusBadRequest, awsError("Throttling", "Rate exceeded"))
			}
		})
		_, err := c.clientOf(bedrock("bedrock-mantle.us-east-1.api.aws")).ask()
		Expect(err).To(failAs(model.Unavailable, "Rate exceeded"))
	})
})
